//! The findings that somebody has triaged already.

use crate::Error;
use crate::finding::{self, Finding};
use include_dir::{Dir, include_dir};
use std::collections::BTreeSet;
use std::path::PathBuf;

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/findings/known");

#[derive(Clone, Debug, Default)]
pub(crate) struct Known {
    causes: BTreeSet<String>,
    signatures: BTreeSet<String>,
}

impl Known {
    /// Those of `findings/known`, and those in `dirs`.
    pub fn load(dirs: &[PathBuf]) -> Result<Known, Error> {
        let mut known = Known::default();
        for file in BUILT_IN.dirs().filter_map(|dir| dir.get_file(dir.path().join("finding.json")))
        {
            known.add(
                Finding::from_json(file.contents_utf8().unwrap_or_default())
                    .map_err(Error::other)?,
            );
        }
        for dir in dirs {
            finding::list(dir)?.into_iter().for_each(|(_, finding)| known.add(finding));
        }
        Ok(known)
    }

    fn add(&mut self, finding: Finding) {
        self.causes.insert(finding.cause);
        self.causes.extend(finding.aliases);
        self.signatures.extend(finding.signatures);
    }

    pub fn contains(&self, finding: &Finding) -> bool {
        self.matches(&finding.cause, &finding.signatures)
    }

    /// Causes tell two bugs of one signature apart, but only reduction gives one. Where either side was
    /// not reduced, its cause is its signature, and so signatures are compared.
    pub fn matches(&self, cause: &str, signatures: &[String]) -> bool {
        let is_known_unreduced = |signature: &String| self.causes.contains(signature);
        self.causes.contains(cause)
            || self.signatures.contains(cause)
            || (!signatures.is_empty() && signatures.iter().all(is_known_unreduced))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_bug_does_not_hide_another_of_its_signature() {
        let (signature, other) = (["crash:a:x".to_owned()], ["crash:b:x".to_owned()]);
        let reduced = Known {
            causes: ["crash:a:x:1".to_owned()].into(),
            signatures: signature.clone().into(),
        };
        assert!(reduced.matches("crash:a:x:1", &signature));
        assert!(!reduced.matches("crash:a:x:2", &signature));
        assert!(reduced.matches("crash:a:x", &signature));

        let unreduced =
            Known { causes: signature.clone().into(), signatures: signature.clone().into() };
        assert!(unreduced.matches("crash:a:x:2", &signature));
        assert!(!unreduced.matches("crash:b:x:2", &other));
    }
}
