//! The library's tests, a module for each topic. They are one binary, so that they link once.

mod cases;
mod check;
mod damaged;
mod input;
mod large;
mod no_tree;
mod properties;
mod support;
mod twin;
mod views;
