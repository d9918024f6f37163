#![no_main]

fuzz::target!(editing);
