//! The schedule of a CronJob, as robfig/cron's standard parser reads it.

use crate::base::words::code;
use crate::rule::builtin::shared::validator::Validator;
use crate::yaml::Node;

const DESCRIPTORS: [&str; 7] = ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];

struct Field {
    name: &'static str,
    least: u32,
    most: u32,
    /// The names of the values from `least` on, such as `jan` for 1.
    words: &'static [&'static str],
}

const FIELDS: [Field; 5] = [
    Field { name: "minute", least: 0, most: 59, words: &[] },
    Field { name: "hour", least: 0, most: 23, words: &[] },
    Field { name: "day", least: 1, most: 31, words: &[] },
    Field {
        name: "month",
        least: 1,
        most: 12,
        words: &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
    },
    Field { name: "weekday", least: 0, most: 6, words: &["sun", "mon", "tue", "wed", "thu", "fri", "sat"] },
];

pub fn check(validator: &mut Validator<'_>, spec: Node<'_>) {
    if validator.required(spec, "schedule", "this CronJob")
        && let Some(schedule) = spec.get("schedule")
        && let Some(problem) = schedule.as_str().and_then(problem)
    {
        validator.refuse(schedule, format!("this schedule {problem}"), "write minute, hour, day, month and weekday");
    }
}

fn problem(schedule: &str) -> Option<String> {
    if schedule.contains("TZ") {
        return Some("holds a time zone, which belongs in `timeZone`".to_owned());
    }
    if DESCRIPTORS.contains(&schedule) || schedule.starts_with("@every ") {
        return None;
    }
    let parts: Vec<&str> = schedule.split_whitespace().collect();
    if parts.len() != FIELDS.len() {
        return Some(format!("has {} fields, not 5", parts.len()));
    }
    for (field, part) in FIELDS.iter().zip(parts) {
        if let Some(range) = part.split(',').find(|range| !range.is_empty() && !field.accepts(range)) {
            return Some(format!(
                "has {} as its {}, which runs from {} to {}",
                code(range),
                field.name,
                field.least,
                field.most
            ));
        }
    }
    None
}

impl Field {
    fn accepts(&self, text: &str) -> bool {
        let (range, step) = text.split_once('/').unwrap_or((text, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let is_ordered = self.value(first).zip(self.value(last)).is_some_and(|(first, last)| first <= last);
        step.parse::<u64>().is_ok_and(|step| step > 0) && (matches!(first, "*" | "?") || is_ordered)
    }

    fn value(&self, text: &str) -> Option<u32> {
        let by_word = (self.least..).zip(self.words).find(|(_, word)| word.eq_ignore_ascii_case(text));
        let value = by_word.map(|(value, _)| value).or_else(|| text.parse().ok())?;
        if (self.least..=self.most).contains(&value) { Some(value) } else { None }
    }
}
