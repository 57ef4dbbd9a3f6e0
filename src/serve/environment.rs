//! Which of mmbt's own variables a server inherits.
//!
//! Any variable may change an answer, and no key holds it. So a server gets only those that say
//! where things are and how to reach them. A trailing `*` stands for any ending.

use crate::base::secrets;
use std::ffi::{OsStr, OsString};

const SESSION: &str = "PATH HOME USER LOGNAME SHELL TERM LANG LANGUAGE LC_* TZ TMPDIR TMP TEMP \
    NO_COLOR XDG_* DBUS_SESSION_BUS_ADDRESS SSH_AUTH_SOCK KRB5CCNAME";

const LIBRARIES: &str = "LD_LIBRARY_PATH LD_PRELOAD LIBRARY_PATH CPATH C_INCLUDE_PATH \
    CPLUS_INCLUDE_PATH PKG_CONFIG_PATH CC CXX PYTHONPATH PYTHONHOME PYTHONUSERBASE \
    PYTHONNOUSERSITE PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE VIRTUAL_ENV CONDA_* MAMBA_* PYENV_* \
    UV_* PIP_* PIXI_* NIX_* NODE_PATH MODULEPATH LOADEDMODULES LMOD_* CUDA_PATH ROCM_PATH \
    HIP_PATH MKLROOT TRITON_PTXAS_PATH TRITON_LIBCUDA_PATH";

const CACHES: &str = "HF_* HUGGINGFACE_* TRANSFORMERS_OFFLINE TORCH_EXTENSIONS_DIR CUDA_CACHE_* \
    OLLAMA_MODELS TIKTOKEN_ENCODINGS_BASE FLASHINFER_WORKSPACE_BASE VLLM_RPC_BASE_PATH";

const NETWORK: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy \
    no_proxy SSL_CERT_* REQUESTS_CA_BUNDLE CURL_CA_BUNDLE AWS_* GOOGLE_APPLICATION_CREDENTIALS \
    VLLM_HOST_IP GLOO_SOCKET_IFNAME DO_NOT_TRACK VLLM_NO_USAGE_STATS VLLM_DO_NOT_TRACK \
    VLLM_LOGGING_*";

const GPUS: &str = "CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER CUDA_MPS_PIPE_DIRECTORY \
    NVIDIA_VISIBLE_DEVICES NVIDIA_DRIVER_CAPABILITIES HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES \
    GPU_DEVICE_ORDINAL HSA_OVERRIDE_GFX_VERSION ZE_AFFINITY_MASK ONEAPI_DEVICE_SELECTOR \
    GGML_VK_VISIBLE_DEVICES VK_ICD_FILENAMES VK_DRIVER_FILES OCL_ICD_* NCCL_SOCKET_* NCCL_IB_* \
    NCCL_P2P_* NCCL_SHM_DISABLE NCCL_CUMEM_* NCCL_DEBUG*";

const LAUNCHERS: &str =
    "DOCKER_* CONTAINER_HOST CONTAINERS_* APPTAINER_* SINGULARITY_* KUBECONFIG SLURM_* SLURMD_*";

/// With a path as its value, such a variable names a cache or an installation.
const FOLDER_ENDINGS: [&str; 6] = [
    "_CACHE",
    "_CACHE_DIR",
    "_CACHE_PATH",
    "_CACHEDIR",
    "_HOME",
    "_ROOT",
];

const CREDENTIAL_ENDINGS: [&str; 4] = ["_KEY", "_TOKEN", "_SECRET", "_PASSWORD"];

/// Settings of servers and of the libraries below them. A user who exported one expects it to
/// arrive.
const SERVER_SETTINGS: &str = "VLLM_* LLAMA_* GGML_* OLLAMA_* SGLANG_* SGL_* CUDA_* CUBLAS_* \
    NCCL_* NVIDIA_TF32_* TORCH_* PYTORCH_* TRITON_* HSA_* OMP_*";

fn is_among(list: &str, name: &str) -> bool {
    list.split(' ').any(|entry| match entry.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == entry,
    })
}

fn is_credential(name: &str) -> bool {
    CREDENTIAL_ENDINGS
        .iter()
        .any(|ending| name.ends_with(ending))
}

/// Whether every server gets this variable.
pub fn is_harmless(name: &str, value: &OsStr) -> bool {
    // These are llama.cpp's flags by another name.
    if name.starts_with("LLAMA_ARG_") {
        return false;
    }

    let is_folder = value.as_encoded_bytes().starts_with(b"/")
        && FOLDER_ENDINGS.iter().any(|ending| name.ends_with(ending));
    let is_listed = [SESSION, LIBRARIES, CACHES, NETWORK, GPUS, LAUNCHERS]
        .iter()
        .any(|list| is_among(list, name));
    is_listed || is_folder || is_credential(name)
}

/// `also` names those that this pipeline's server gets besides. Credentials are masked from here
/// on.
pub fn inherited(also: &[String]) -> Vec<(String, OsString)> {
    let mut inherited = Vec::new();
    for (name, value) in std::env::vars_os() {
        let Ok(name) = name.into_string() else {
            continue;
        };
        if !is_harmless(&name, &value) && !also.contains(&name) {
            continue;
        }
        if is_credential(&name) {
            secrets::register(value.to_string_lossy().trim());
        }
        inherited.push((name, value));
    }
    inherited
}

/// The names of the exported settings that a server would read, and does not inherit.
pub fn withheld_settings() -> Vec<String> {
    let mut names = Vec::new();
    for (name, value) in std::env::vars_os() {
        let name = name.to_string_lossy();
        if is_among(SERVER_SETTINGS, &name) && !is_harmless(&name, &value) {
            names.push(name.into_owned());
        }
    }
    names.sort();
    names
}
