//! Checks what is generated with code that shares nothing with the generators.

mod arrays;
mod data;
mod dot;
mod learned;
mod machines;
mod mutants;
mod pict;
mod walks;
