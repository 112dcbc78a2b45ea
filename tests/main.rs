//! End-to-end tests of the binary, on files and in network namespaces.

/// Ends a test that cannot have a lab.
macro_rules! needs_lab {
    () => {
        if !wirejudge_lab::privileged_or_skip() {
            return Ok(());
        }
    };
}

/// The folder of outside files. Ends a test that has none.
macro_rules! needs_shared {
    () => {{
        let Some(shared) = std::env::var_os("WIREJUDGE_SHARED") else {
            wirejudge_lab::say_skipped("WIREJUDGE_SHARED is not set");
            return Ok(());
        };
        std::path::PathBuf::from(shared)
    }};
}

mod active;
mod cases;
mod check;
mod corpus;
mod coverage;
mod dashboards;
mod demo;
mod editions;
mod generate;
mod help;
mod html;
mod ipsec;
mod limits;
mod manual;
mod outputs;
mod peers;
mod real_traffic;
mod reference;
mod refusals;
mod rules;
mod saved;
mod service;
mod soak;
mod stimuli;
mod stress;
mod support;
mod survival;
mod trace;
mod tutorial;
mod watch;
