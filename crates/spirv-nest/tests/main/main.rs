//! The library's tests, a module for each topic. They are one binary, so that they link once.

mod analysis;
mod cases;
mod check;
mod damaged;
mod edit;
mod faults;
mod globals;
mod incomplete;
mod input;
mod large;
mod lint;
mod no_tree;
mod normalize;
mod operands;
mod properties;
mod reflect;
mod restructure;
mod rewritten;
#[cfg(feature = "rspirv_0_13")]
mod rspirv;
mod support;
mod twin;
mod type_table;
mod uninitialized;
mod verify;
mod views;
