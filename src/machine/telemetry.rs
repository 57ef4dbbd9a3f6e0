//! Samples a deployment's GPUs, and shares their energy among the measurements in flight.
//!
//! Between two samples a GPU's energy is split equally among the meters that run on it. A sample is
//! taken whenever a meter starts or ends, so each interval has one set of meters.

use super::energy::{Sample, Share};
use super::gpu::{Gpu, Reading};
use crate::base::{process, round};
use crate::stats::energy::Energy;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

pub const FILE: &str = "telemetry.csv";
const HEADER: &str = "t_s,gpu,power_w,power_limit_w,utilisation,\
    memory_utilisation,memory_used_mib,temperature_c,sm_clock_mhz,memory_clock_mhz,sharers,\
    foreign_processes";
/// The last column, where a card has a counter.
const COUNTER_COLUMN: &str = ",energy_counter_mj";

const INTERVAL: Duration = Duration::from_secs(1);
/// Below this share of the time there is no energy figure.
const MIN_COVERAGE: f64 = 0.8;

#[derive(Serialize, Deserialize)]
pub struct Metered {
    pub energy: Energy,
    pub csv: String,
    /// How a GPU left the power limit that it had to hold.
    pub breach: Option<String>,
}

struct Card {
    gpu: Gpu,
    last: Option<Sample>,
    has_counter: bool,
    /// What ran on it before the deployment.
    earlier: HashSet<u32>,
    /// The deployment's processes.
    ours: HashSet<u32>,
}

struct RunningMeter {
    began: Instant,
    /// By GPU.
    shares: BTreeMap<u32, Share>,
    records_counter: bool,
    result: Metered,
}

struct State {
    cards: Vec<Card>,
    meters: BTreeMap<u64, RunningMeter>,
    next_meter: u64,
    power_limit_w: Option<u32>,
    /// An endpoint's processes cannot be told from anyone else's.
    knows_processes: bool,
}

pub struct Telemetry(Arc<Mutex<State>>);

/// Stops counting when dropped.
pub struct Meter {
    state: Arc<Mutex<State>>,
    id: u64,
    is_attributable: bool,
}

fn field(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

impl Card {
    fn new(gpu: Gpu) -> Self {
        let reading = gpu.read();
        Self {
            has_counter: reading.energy_mj.is_some(),
            earlier: reading.processes.into_iter().flatten().collect(),
            ours: HashSet::new(),
            last: None,
            gpu,
        }
    }

    fn foreign_among(&mut self, processes: &[u32]) -> usize {
        if processes.iter().any(|pid| !self.ours.contains(pid)) {
            self.ours.extend(
                process::descendants(std::process::id())
                    .into_iter()
                    .filter(|pid| processes.contains(pid)),
            );
        }
        processes
            .iter()
            .filter(|pid| !self.ours.contains(pid))
            .count()
    }
}

impl State {
    /// Returns the moment that the samples stand for.
    fn sample(&mut self) -> Instant {
        let now = Instant::now();
        for card in &mut self.cards {
            let mut meters: Vec<_> = self
                .meters
                .values_mut()
                .filter(|meter| meter.shares.contains_key(&card.gpu.index))
                .collect();
            let reading = card.gpu.read();
            let sharers = meters.len();
            let sample = Sample::of(&reading, now);
            let previous = card.last.replace(sample);
            let foreign = match &reading.processes {
                Some(processes) if self.knows_processes && sharers > 0 => {
                    Some(card.foreign_among(processes))
                }
                _ => None,
            };
            let breach = self
                .power_limit_w
                .and_then(|watts| reading.limits.breach_of(watts))
                .map(|found| format!("GPU {} has {found}", card.gpu.index));

            for meter in &mut meters {
                if let Some(previous) = previous
                    && let Some(share) = meter.shares.get_mut(&card.gpu.index)
                {
                    share.add(previous, sample, sharers);
                }
                if meter.result.breach.is_none() {
                    meter.result.breach = breach.clone();
                }
                meter.note(now, card.gpu.index, &reading, sharers, foreign);
            }
        }
        now
    }
}

impl RunningMeter {
    fn note(
        &mut self,
        now: Instant,
        gpu: u32,
        reading: &Reading,
        sharers: usize,
        foreign: Option<usize>,
    ) {
        let Metered { energy, csv, .. } = &mut self.result;
        energy.sharers = energy.sharers.max(sharers);
        energy.peak_memory_mib = energy.peak_memory_mib.max(reading.memory_used_mib);
        energy.peak_temperature_c = energy.peak_temperature_c.max(reading.temperature_c);
        energy.foreign_process = energy
            .foreign_process
            .max(foreign.map(|processes| processes > 0));

        let fields = [
            field(reading.power_w),
            field(reading.limits.in_force_w()),
            field(reading.utilisation),
            field(reading.memory_utilisation),
            field(reading.memory_used_mib),
            field(reading.temperature_c),
            field(reading.sm_clock_mhz),
            field(reading.memory_clock_mhz),
        ];
        let _ = write!(
            csv,
            "{:.3},{gpu},{},{sharers},{}",
            (now - self.began).as_secs_f64(),
            fields.join(","),
            field(foreign)
        );
        if self.records_counter {
            let _ = write!(csv, ",{}", field(reading.energy_mj));
        }
        csv.push('\n');
    }
}

fn keep_sampling(state: &Weak<Mutex<State>>) {
    loop {
        std::thread::sleep(INTERVAL);
        let Some(state) = state.upgrade() else { return };
        state.lock().sample();
    }
}

impl Telemetry {
    /// To be started before the servers, so that their processes can be told from earlier ones.
    pub fn start(gpus: Vec<Gpu>, power_limit_w: Option<u32>, knows_processes: bool) -> Self {
        let cards: Vec<_> = gpus.into_iter().map(Card::new).collect();
        let has_cards = !cards.is_empty();
        let state = Arc::new(Mutex::new(State {
            cards,
            meters: BTreeMap::new(),
            next_meter: 0,
            power_limit_w,
            knows_processes,
        }));
        if has_cards {
            let watched = Arc::downgrade(&state);
            std::thread::spawn(move || keep_sampling(&watched));
        }
        Self(state)
    }

    /// Called when a server is ready. Returns the GPUs on which the deployment has a process.
    ///
    /// NVML gives the host's process ids, which mean nothing across a container's edge. There, what
    /// appeared while the server started is taken to be the server.
    pub fn claim_processes(&self, is_in_container: bool) -> Vec<u32> {
        let mut state = self.0.lock();
        let mut used = Vec::new();
        for card in &mut state.cards {
            let processes = card.gpu.read().processes.unwrap_or_default();
            let is_untraceable = |pid: &&u32| {
                !card.earlier.contains(pid)
                    && (is_in_container || process::Identity::of(**pid).is_none())
            };
            card.ours.extend(processes.iter().filter(is_untraceable));
            if card.foreign_among(&processes) < processes.len() {
                used.push(card.gpu.index);
            }
        }
        used
    }

    /// `is_attributable` says that the server is known to run on these GPUs. Otherwise there are no
    /// joules.
    pub fn meter(&self, gpus: &[u32], is_attributable: bool) -> Option<Meter> {
        if gpus.is_empty() {
            return None;
        }
        let mut state = self.0.lock();
        let began = state.sample();
        state.next_meter += 1;
        let records_counter = state.cards.iter().any(|card| card.has_counter);
        let last_column = if records_counter { COUNTER_COLUMN } else { "" };
        let result = Metered {
            energy: Energy::default(),
            csv: format!("{HEADER}{last_column}\n"),
            breach: None,
        };
        let id = state.next_meter;
        let shares = gpus.iter().map(|gpu| (*gpu, Share::default())).collect();
        state.meters.insert(
            id,
            RunningMeter {
                began,
                shares,
                records_counter,
                result,
            },
        );
        Some(Meter {
            state: self.0.clone(),
            id,
            is_attributable,
        })
    }
}

impl Meter {
    pub fn finish(self) -> Option<Metered> {
        let mut state = self.state.lock();
        let ended = state.sample();
        let RunningMeter {
            began,
            shares,
            mut result,
            ..
        } = state.meters.remove(&self.id)?;

        let window = (ended - began).as_secs_f64();
        let coverage_of = |seconds: f64| (seconds / window).min(1.0);
        let sums = shares.values().map(Share::sum);
        let coverage = sums
            .clone()
            .map(|sum| coverage_of(sum.seconds))
            .fold(1.0, f64::min);
        let joules = sums.map(|sum| sum.joules / coverage_of(sum.seconds)).sum();

        result.energy.coverage = round(coverage, 3);
        if coverage >= MIN_COVERAGE && self.is_attributable {
            result.energy.joules = Some(round(joules, 2));
        }
        Some(result)
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.state.lock().meters.remove(&self.id);
    }
}
