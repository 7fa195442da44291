//! The table that `kubectl top pods -A --containers` prints, once or several times over.

use super::{ContainerId, HOW_TO_MAKE, Peak, Usage};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text::{Place, Position};
use crate::kube::Quantity;

/// Returns the number of rows.
pub fn read(text: &str, file: &Place, usage: &mut Usage) -> Result<usize> {
    let mut rows = 0;
    let mut is_sum = false;
    for (index, line) in text.lines().enumerate() {
        let refuse = |problem: &str| {
            let place = file.at(Position { line: index as u32 + 1, column: 1 });
            Err(Diagnostic::at(&place, problem).help(HOW_TO_MAKE))
        };
        let cells: Vec<&str> = line.split_whitespace().collect();
        // `--sum` adds a rule, and the totals below it.
        let is_rule = cells.first().is_some_and(|first| first.starts_with("__"));
        if std::mem::replace(&mut is_sum, is_rule) || is_rule {
            continue;
        }
        match cells[..] {
            [] | ["NAMESPACE", "POD", "NAME", ..] => {}
            ["POD", "NAME", ..] => return refuse("this table has no namespaces"),
            ["NAMESPACE", "NAME", "CPU(cores)", ..] => return refuse("this table has whole pods, not containers"),
            // A further column is swap.
            [namespace, pod, container, cpu, memory] | [namespace, pod, container, cpu, memory, _] => {
                let (Some(cpu), Some(memory)) = (amount(cpu), amount(memory)) else {
                    return refuse("this is no row of a container's cpu and memory");
                };
                let id = ContainerId { namespace: namespace.into(), container: container.into(), pod: pod.into() };
                usage.add(id, Peak { cpu, memory });
                rows += 1;
            }
            _ => return refuse("this is no row of a container's cpu and memory"),
        }
    }
    Ok(rows)
}

fn amount(cell: &str) -> Option<Quantity> {
    if cell.starts_with(|c: char| c.is_ascii_digit()) { Quantity::parse(cell).ok() } else { None }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rows(text: &str) -> Result<usize, String> {
        read(text, &Place::unsaved("top"), &mut Usage::default()).map_err(|error| error.to_string())
    }

    #[test]
    fn headers_sums_and_swap_are_passed_over() {
        let once =
            "NAMESPACE POD NAME CPU(cores) MEMORY(bytes) SWAP(bytes)\nns p c 1m 2Mi 0Mi\n ____ ____\n 1m 2Mi\n\n";
        assert_eq!(rows(&once.repeat(2)), Ok(2));
    }

    #[test]
    fn other_tables_are_refused_at_their_line() {
        assert_eq!(rows("POD NAME CPU(cores) MEMORY(bytes)"), Err("top:1:1: this table has no namespaces".into()));
        assert!(rows("\nnode1 250m 12% 1024Mi 26%").unwrap_err().starts_with("top:2:1"));
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn no_row_is_dropped_in_silence(lines in prop::collection::vec("(a |1m |9e99 |-1 |2Mi |é ){0,7}", 0..4)) {
            if let Ok(count) = rows(&lines.join("\n")) {
                prop_assert_eq!(count, lines.iter().filter(|line| !line.is_empty()).count());
            }
        }
    }
}
