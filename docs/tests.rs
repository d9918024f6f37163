//! `cargo test` runs each Rust block of these pages, and takes an indented or unmarked block for one.

#![cfg(doctest)]

#[doc = include_str!("editing.md")]
mod editing {}

#[doc = include_str!("../README.md")]
mod readme {}

#[doc = include_str!("wgsl.md")]
mod wgsl {}

#[doc = include_str!("wgpu.md")]
mod wgpu {}

#[doc = include_str!("reading.md")]
mod reading {}

#[doc = include_str!("reflection.md")]
mod reflection {}
