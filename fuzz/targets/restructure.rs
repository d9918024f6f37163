#![no_main]

fuzz::target!(restructuring);
