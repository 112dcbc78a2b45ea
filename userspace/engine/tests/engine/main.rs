//! Tests of the engine through its public interface.

mod arbitrary;
mod bundles;
mod compiler;
mod damage;
mod disorder;
mod examples;
mod harm;
mod lint;
mod mutation;
mod proof;
mod reports;
mod succession;
mod support;
