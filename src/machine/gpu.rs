//! NVIDIA GPUs, through NVML. The library is loaded at run time, so one binary serves every
//! machine.
//!
//! Whatever a card or driver does not support is absent, never zero.

use crate::base::{Error, Result};
use nvml_wrapper::enum_wrappers::device::{Clock, TemperatureSensor};
use nvml_wrapper::{Device, Nvml};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// The name without `.1` comes only with the toolkit, not with the driver.
static NVML: LazyLock<Result<Nvml, String>> = LazyLock::new(|| {
    Nvml::builder()
        .lib_path("libnvidia-ml.so.1".as_ref())
        .init()
        .map_err(|error| {
            error
                .to_string()
                .trim_start_matches("a libloading error occurred: ")
                .to_owned()
        })
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gpu {
    /// As NVML and `nvidia-smi` count, which is by PCI address.
    pub index: u32,
    pub uuid: String,
    pub name: Option<String>,
    pub memory_mib: Option<u64>,
    pub driver: Option<String>,
    /// The limit in force.
    pub power_limit_w: Option<f64>,
    /// The limit that was set, where the driver enforces another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub set_power_limit_w: Option<f64>,
}

/// In milliwatts.
#[derive(Clone, Copy, Default)]
pub struct PowerLimits {
    /// As by `nvidia-smi -pl`. This is the one to put back.
    pub set: Option<u32>,
    /// What is left of it after other limiters, such as a server's management controller.
    pub enforced: Option<u32>,
}

impl PowerLimits {
    fn of(device: &Device) -> Self {
        Self {
            set: device.power_management_limit().ok(),
            enforced: device
                .enforced_power_limit()
                .ok()
                .filter(|limit| *limit > 0),
        }
    }

    pub fn in_force_w(self) -> Option<f64> {
        self.enforced.or(self.set).map(in_watts)
    }

    /// How they depart from the limit that a card has to hold.
    pub fn breach_of(self, watts: u32) -> Option<String> {
        let departs = |limit: &u32| *limit != watts * 1000;
        if let Some(set) = self.set.filter(departs) {
            return Some(format!("a power limit of {} W, not {watts} W", set / 1000));
        }
        let enforced = self.enforced.filter(departs)? / 1000;
        Some(format!(
            "an enforced power limit of {enforced} W, not {watts} W"
        ))
    }
}

fn in_watts(milliwatts: u32) -> f64 {
    f64::from(milliwatts) / 1000.0
}

#[derive(Default)]
pub struct Reading {
    /// On most cards since Ampere, the mean of the last second.
    pub power_w: Option<f64>,
    /// A counter since the driver was loaded. Cards have it since Volta.
    pub energy_mj: Option<u64>,
    pub limits: PowerLimits,
    pub utilisation: Option<u32>,
    pub memory_utilisation: Option<u32>,
    pub memory_used_mib: Option<u64>,
    pub temperature_c: Option<u32>,
    pub sm_clock_mhz: Option<u32>,
    pub memory_clock_mhz: Option<u32>,
    pub processes: Option<Vec<u32>>,
}

/// Why no GPU can be seen, if none can.
pub fn absence() -> Option<&'static str> {
    NVML.as_ref().err().map(String::as_str)
}

fn describe(nvml: &Nvml, index: u32) -> Option<Gpu> {
    let device = nvml.device_by_index(index).ok()?;
    let limits = PowerLimits::of(&device);
    let in_force = limits.in_force_w();
    let set = limits.set.map(in_watts);
    Some(Gpu {
        index,
        uuid: device.uuid().ok()?,
        name: device.name().ok(),
        memory_mib: device.memory_info().ok().map(|memory| memory.total >> 20),
        driver: nvml.sys_driver_version().ok(),
        power_limit_w: in_force,
        set_power_limit_w: if set == in_force { None } else { set },
    })
}

pub fn all() -> Vec<Gpu> {
    let Ok(nvml) = &*NVML else { return Vec::new() };

    (0..nvml.device_count().unwrap_or(0))
        .filter_map(|index| describe(nvml, index))
        .collect()
}

/// The GPUs with these numbers or UUIDs. On a machine without NVML there are none, and that is no
/// error.
pub fn named(typed: &[String]) -> Result<Vec<Gpu>> {
    if absence().is_some() {
        return Ok(Vec::new());
    }

    let all = all();
    let mut gpus = Vec::new();
    for name in typed {
        let found = all
            .iter()
            .find(|gpu| gpu.index.to_string() == *name || gpu.uuid == *name);
        let Some(gpu) = found else {
            let known: Vec<_> = all
                .iter()
                .map(|gpu| format!("{} ({})", gpu.index, gpu.uuid))
                .collect();
            return Err(Error::failed(format!("this machine has no GPU {name}"))
                .hint(format!("it has: {}", known.join(", "))));
        };
        gpus.push(gpu.clone());
    }
    Ok(gpus)
}

/// Those that a process started from here would see, taking numbers to be in PCI order.
pub fn visible() -> Vec<Gpu> {
    let Ok(mask) = std::env::var("CUDA_VISIBLE_DEVICES") else {
        return all();
    };
    let is_listed = |gpu: &Gpu| {
        mask.split(',').map(str::trim).any(|entry| {
            gpu.index.to_string() == entry || (entry.len() > 4 && gpu.uuid.starts_with(entry))
        })
    };
    all().into_iter().filter(is_listed).collect()
}

impl Gpu {
    fn device(&self) -> Option<Device<'static>> {
        NVML.as_ref().ok()?.device_by_index(self.index).ok()
    }

    pub fn read(&self) -> Reading {
        let Some(device) = self.device() else {
            return Reading::default();
        };
        let rates = device.utilization_rates().ok();
        Reading {
            power_w: device.power_usage().ok().map(in_watts),
            energy_mj: device.total_energy_consumption().ok(),
            limits: PowerLimits::of(&device),
            utilisation: rates.as_ref().map(|rates| rates.gpu),
            memory_utilisation: rates.map(|rates| rates.memory),
            memory_used_mib: device.memory_info().ok().map(|memory| memory.used >> 20),
            temperature_c: device.temperature(TemperatureSensor::Gpu).ok(),
            sm_clock_mhz: device.clock_info(Clock::SM).ok(),
            memory_clock_mhz: device.clock_info(Clock::Memory).ok(),
            processes: device
                .running_compute_processes()
                .ok()
                .map(|processes| processes.iter().map(|process| process.pid).collect()),
        }
    }

    /// The limit that is set now.
    pub fn power_limit_mw(&self) -> Option<u32> {
        self.device()?.power_management_limit().ok()
    }

    /// Fails if the card cannot have this limit, or this user may not set it. It changes nothing.
    pub fn check_power_limit(&self, watts: u32) -> Result<()> {
        let refusal = |why: String| {
            Err(Error::failed(format!(
                "GPU {} cannot be held at {watts} W: {why}",
                self.index
            ))
            .hint("change or remove `serve.power_limit_w`"))
        };

        let range = self
            .device()
            .and_then(|device| device.power_management_limit_constraints().ok());
        if self.power_limit_mw().is_none() {
            return refusal("it reports no power limit".to_owned());
        }
        if let Some(range) = range
            && !(range.min_limit..=range.max_limit).contains(&(watts * 1000))
        {
            return refusal(format!(
                "it allows {} to {} W",
                range.min_limit / 1000,
                range.max_limit / 1000
            ));
        }

        let limits = self.read().limits;
        if let Some((set, enforced)) = limits.set.zip(limits.enforced)
            && enforced < set.min(watts * 1000)
        {
            let enforced = enforced / 1000;
            return refusal(format!(
                "its enforced limit is {enforced} W, whatever is set"
            ));
        }
        self.check_permission(watts)
    }

    /// Sets the limit that the card has already, which takes the same permission as any other.
    fn check_permission(&self, watts: u32) -> Result<()> {
        let Some((mut device, present)) = self.device().zip(self.power_limit_mw()) else {
            return Ok(());
        };
        if present == watts * 1000 {
            return Ok(());
        }
        device
            .set_power_management_limit(present)
            .map_err(|error| self.cannot_set(watts, &error.to_string()))
    }

    fn cannot_set(&self, watts: u32, why: &str) -> Error {
        Error::failed(format!("cannot set GPU {} to {watts} W: {why}", self.index)).hint(format!(
            "set it yourself: sudo nvidia-smi -i {} -pl {watts}",
            self.index
        ))
    }

    /// Sets the limit that was set when the card was described.
    pub fn put_back_power_limit(&self) -> Result<()> {
        match self.set_power_limit_w.or(self.power_limit_w) {
            Some(watts) => self.hold_power_limit((watts * 1000.0).round() as u32),
            None => Ok(()),
        }
    }

    /// Needs no permission if the card has the limit already.
    pub fn hold_power_limit(&self, milliwatts: u32) -> Result<()> {
        if self.power_limit_mw() == Some(milliwatts) {
            return Ok(());
        }
        let refusal = self
            .device()
            .and_then(|mut device| device.set_power_management_limit(milliwatts).err());
        if self.power_limit_mw() == Some(milliwatts) {
            return Ok(());
        }
        let why = refusal.map_or("it did not take the limit".to_owned(), |error| {
            error.to_string()
        });
        Err(self.cannot_set(milliwatts / 1000, &why))
    }
}
