//! Names the root cause of a reduced case.

use super::judge::Sighting;

pub(super) fn of(reduced: &Sighting) -> String {
    reduced.found.violation.signature()
}
