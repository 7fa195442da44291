//! Takes back the edits that would do harm, so that no finding promises a fix that `fix` refuses.

use std::collections::HashMap;

use crate::base::text::placeholder;
use crate::finding::{Finding, Fix};
use crate::workspace::{File, Workspace};

const SIGNED_BY_SOPS: &str = "sops signs the whole file, and would not decrypt it after an edit; use `sops edit`";

pub fn refuse_edits_of_signed_files(findings: &mut [Finding], workspace: &Workspace) {
    let mut is_signed_by_path = HashMap::new();
    for finding in findings {
        let Fix::Edits(edits) = &finding.remedy.fix else { continue };
        let mut files = edits.iter().filter_map(|edit| edit.at.target.start().file());
        let edits_signed_file = files.any(|path| {
            *is_signed_by_path.entry(path.to_owned()).or_insert_with(|| {
                let contents = workspace.contents(&File::found(path));
                contents.is_ok_and(|contents| placeholder::has_sops_signature(contents.as_str()))
            })
        });
        if edits_signed_file {
            finding.remedy.fix = Fix::Refused(SIGNED_BY_SOPS.to_owned());
        }
    }
}
