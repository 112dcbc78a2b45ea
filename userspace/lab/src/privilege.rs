//! Whether a lab can be built here.

use rustix::process::geteuid;

use crate::Namespace;

/// Whether this process is root and can make namespaces, which root in a container often cannot.
pub fn privileged() -> bool {
    geteuid().is_root() && Namespace::new().is_ok()
}
