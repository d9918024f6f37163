#![no_main]

fuzz::target!(checking_for);
