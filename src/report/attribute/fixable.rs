//! Takes back the edits that would do harm, so that no finding promises a fix that `fix` refuses.

use std::collections::HashMap;

use crate::base::text::placeholder;
use crate::finding::{Finding, Fix};
use crate::simulate::{Room, Simulation};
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

/// Findings that come first get the room first, as `fix` would write all their requests at once.
pub fn refuse_requests_that_do_not_fit(findings: &mut [Finding], cluster: &Simulation) {
    let mut room = Room::new(cluster);
    for finding in findings.iter_mut().filter(|finding| !finding.remedy.requests.is_empty()) {
        let Some(addon) =
            cluster.running_addons().find(|addon| Some(&addon.manifest.object.id) == finding.object.as_ref())
        else {
            continue;
        };
        let lack_of_room = finding.remedy.requests.iter().find_map(|(resource, amount)| {
            let space = room.for_addon(addon, resource).filter(|space| space.amount < *amount)?;
            let (left, node) = (space.amount.rounded(resource), &cluster.nodes[space.node].name);
            Some(format!("{node} has room for only {left} more {resource}, so request less, or use larger machines"))
        });
        let remedy = &mut finding.remedy;
        match lack_of_room {
            Some(reason) => {
                remedy.note =
                    Some(remedy.note.take().map_or_else(|| reason.clone(), |note| format!("{note}; {reason}")));
                if matches!(remedy.fix, Fix::Edits(_)) {
                    remedy.fix = Fix::Refused(reason);
                }
            }
            None if matches!(remedy.fix, Fix::Edits(_)) => {
                for (resource, amount) in &remedy.requests {
                    room.take(addon, resource, *amount);
                }
            }
            None => {}
        }
    }
}
