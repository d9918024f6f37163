//! Reads SPIR-V into nested regions with block arguments, and writes it back.
