#![no_main]

fuzz::target!(normalizing);
