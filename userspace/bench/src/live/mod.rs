//! The rows of `wirejudge watch`, on veth pairs between namespaces of their own.

pub mod deadline;
pub mod host;
pub mod rate;
mod watcher;

use anyhow::Result;
use wirejudge_lab::{Namespace, Veth};
use wirejudge_port::live::Transmitter;

const NEAR: &str = "near0";
const FAR: &str = "far0";

/// A silent link. It is watched at the near end.
struct Link {
    near: Namespace,
    far: Namespace,
}

impl Link {
    fn new() -> Result<Self> {
        let link = Self { near: Namespace::silent()?, far: Namespace::silent()? };
        link.near.veth(NEAR, &link.far, FAR, Veth::default())?;
        Ok(link)
    }

    fn transmitter(&self) -> Result<Transmitter> {
        Ok(self.far.enter(|| Transmitter::open(FAR))?)
    }
}

/// Prints a heading, and says whether its rows can be measured.
fn begin(title: &str, columns: &str) -> bool {
    let privileged = wirejudge_lab::privileged();
    if privileged {
        crate::table::heading(title, columns);
    } else {
        println!("\n## {title}\n\nSkipped: it takes root.");
    }
    privileged
}
