#![no_main]

fuzz::target!(printing);
