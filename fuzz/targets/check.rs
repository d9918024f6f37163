#![no_main]

fuzz::target!(checking);
