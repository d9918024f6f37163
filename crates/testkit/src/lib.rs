//! Generators and slow, obvious oracles.
