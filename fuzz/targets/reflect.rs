#![no_main]

fuzz::target!(reflecting);
