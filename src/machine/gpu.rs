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
    pub power_limit_w: Option<f64>,
}

#[derive(Default)]
pub struct Reading {
    pub power_w: Option<f64>,
    pub power_limit_mw: Option<u32>,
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
    Some(Gpu {
        index,
        uuid: device.uuid().ok()?,
        name: device.name().ok(),
        memory_mib: device.memory_info().ok().map(|memory| memory.total >> 20),
        driver: nvml.sys_driver_version().ok(),
        power_limit_w: device
            .power_management_limit()
            .ok()
            .map(|milliwatts| f64::from(milliwatts) / 1000.0),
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
            power_w: device
                .power_usage()
                .ok()
                .map(|milliwatts| f64::from(milliwatts) / 1000.0),
            power_limit_mw: device.power_management_limit().ok(),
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
