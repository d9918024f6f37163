#![no_main]

fuzz::target!(reading);
