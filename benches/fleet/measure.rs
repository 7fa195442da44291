//! Runs programs in turn, and takes the median of what each costs.

use std::fmt::{self, Display};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::Result;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// User and system time, in seconds.
    pub cpu: f64,
    pub wall: f64,
    pub peak_mb: f64,
}

impl Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:9.4} s CPU {:9.4} s wall {:6.0} MB", self.cpu, self.wall, self.peak_mb)
    }
}

/// One job, which may take several processes, one after another.
pub struct Job {
    pub name: &'static str,
    pub commands: Vec<Command>,
}

impl Job {
    fn run(&mut self) -> Result<Cost> {
        let (mut cost, started) = (Cost::default(), Instant::now());
        for command in &mut self.commands {
            let spawned = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
            let used = spawned.map_err(|cause| format!("cannot run {}: {cause}", self.name))?.wait4()?;
            // `fix --diff` ends with 1 where it has edits.
            if !matches!(used.status.code(), Some(0 | 1)) {
                return Err(format!("{} ended with {}", self.name, used.status).into());
            }
            cost.cpu += (used.rusage.utime + used.rusage.stime).as_secs_f64();
            cost.peak_mb = cost.peak_mb.max(used.rusage.maxrss as f64 / 1e6);
        }
        Ok(Cost { wall: started.elapsed().as_secs_f64(), ..cost })
    }
}

/// In each round a short job is repeated for this long, as one run of it says little.
const TURN_SECONDS: f64 = 1.5;
/// No round starts after this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Interleaved, so that a change in the machine's load touches all jobs alike.
pub fn side_by_side<const N: usize>(title: &str, rounds: usize, mut jobs: [Job; N]) -> Result<[Cost; N]> {
    println!("\n{title}");
    let (mut samples, started) = ([const { Vec::<Cost>::new() }; N], Instant::now());
    for _ in (0..rounds).take_while(|_| started.elapsed() < PATIENCE) {
        let mut spent = [0.0; N];
        while spent.iter().any(|seconds| *seconds < TURN_SECONDS) {
            let waiting = jobs.iter_mut().zip(&mut samples).zip(&mut spent);
            for ((job, job_samples), seconds) in waiting.filter(|(_, seconds)| **seconds < TURN_SECONDS) {
                *seconds += job_samples.push_mut(job.run()?).wall;
            }
        }
    }
    let medians = samples.each_ref().map(|job_samples| Cost {
        cpu: median(job_samples, |cost| cost.cpu),
        wall: median(job_samples, |cost| cost.wall),
        peak_mb: median(job_samples, |cost| cost.peak_mb),
    });
    for ((job, cost), job_samples) in jobs.iter().zip(medians).zip(&samples) {
        println!("  {:<22}{cost}  (median of {})", job.name, job_samples.len());
    }
    Ok(medians)
}

fn median(samples: &[Cost], metric: fn(&Cost) -> f64) -> f64 {
    let mut values: Vec<f64> = samples.iter().map(metric).collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
