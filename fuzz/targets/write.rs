#![no_main]

fuzz::target!(writing);
