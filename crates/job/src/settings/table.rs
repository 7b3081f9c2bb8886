//! Every setting. Its name is the constant's in lower case, and its variable is `RANKWIRE_` and the constant's.
//! In brackets are other names for it: Open MPI's keys in lower case, other launchers' variables in upper case.
//! After a change, `UPDATE_DOCS=1 cargo test -p rankwire-job` rewrites the table in `docs/settings.md`.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::{Entry, Setting, Transports};

macro_rules! settings {
    ($($(#[doc = $help:literal])+ $name:ident: $type:ty = $default:literal, [$($alias:literal),*];)+) => {
        $(
            $(#[doc = $help])+
            pub static $name: Setting<$type> =
                Setting::new(concat!("RANKWIRE_", stringify!($name)), $default, &[$($alias),*], concat!($($help),+));
        )+

        pub static ALL: &[&Entry] = &[$(&$name.entry),+];
    };
}

settings! {
    /// How long a job may run; 0 is for ever.
    TIMEOUT: Duration = "0", ["MPIEXEC_TIMEOUT"];
    /// Whether a rank that exits with a status other than 0 ends the job even if no rank can be waiting for it.
    ABORT_ON_NONZERO_EXIT: bool = "yes", ["orte_abort_on_non_zero_status", "prte_abort_on_non_zero_status"];
    /// Whether the job goes on when ranks die, as with `--with-ft ulfm`.
    FAULT_TOLERANCE: bool = "no", ["mpi_ft_enable"];
    /// How long ranks have between SIGTERM and SIGKILL when a job is ended.
    KILL_DELAY: Duration = "1", ["odls_base_sigkill_timeout"];
    /// Whether `mpirun` ends a job that is proven to be deadlocked. If not, it only says so.
    END_ON_DEADLOCK: bool = "yes", [];
    /// After how long a rank's wait `mpirun` prints, once, what all ranks are doing; 0 is never.
    STALL_NOTICE: Duration = "600", [];
    /// The error handler of `MPI_COMM_WORLD` and `MPI_COMM_SELF` at the start, and of errors before and after them:
    /// `mpi_errors_are_fatal`, `mpi_errors_abort` or `mpi_errors_return`.
    INITIAL_ERRHANDLER: super::Handler = "mpi_errors_are_fatal", ["mpi_initial_errhandler"];
    /// Variables for every rank, as `NAME` or `NAME=value` with semicolons between them.
    EXPORT: String = "", ["mca_base_env_list"];
    /// Whether `mpirun` makes programs that were built for Open MPI or MPICH load Rankwire's libraries.
    DROP_IN: bool = "yes", [];
    /// The host file to use when the command line names no hosts.
    HOSTFILE: Option<String> = "",
        ["orte_default_hostfile", "prte_default_hostfile", "HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE"];
    /// The slots of a host whose number is not stated; by default, its cores.
    DEFAULT_SLOTS: Option<String> = "", ["orte_set_default_slots", "prte_set_default_slots"];
    /// Whether a job may have more ranks than the stated slots.
    OVERSUBSCRIBE: bool = "no", ["rmaps_base_oversubscribe"];
    /// The default of `--map-by`.
    MAP_BY: Option<String> = "", ["rmaps_base_mapping_policy", "rmaps_default_mapping_policy"];
    /// The default of `--rank-by`.
    RANK_BY: Option<String> = "", ["rmaps_base_ranking_policy", "rmaps_default_ranking_policy"];
    /// The default of `--bind-to`.
    BIND_TO: Option<String> = "", ["hwloc_base_binding_policy", "hwloc_default_binding_policy", "HYDRA_BINDING"];
    /// The default of `-ppn`.
    RANKS_PER_HOST: Option<u32> = "", ["I_MPI_PERHOST"];
    /// The command that runs a command on another host, or several with ` : ` between them, of which the first that
    /// is installed is used. By default it is the scheduler's, or `ssh : rsh`.
    AGENT: Option<String> = "", ["plm_rsh_agent", "plm_ssh_agent", "orte_rsh_agent", "HYDRA_LAUNCHER_EXEC"];
    /// More arguments for the agent.
    AGENT_ARGS: String = "", ["plm_rsh_args", "plm_ssh_args", "HYDRA_LAUNCHER_EXTRA_ARGS", "HYDRA_LAUNCH_EXTRA_ARGS",
        "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS"];
    /// Whether `mpirun` reaches every host itself, for clusters whose hosts cannot log in to each other.
    FLAT_LAUNCH: bool = "no", ["plm_rsh_no_tree_spawn", "plm_ssh_no_tree_spawn"];
    /// How many daemons each daemon starts.
    LAUNCH_FANOUT: u32 = "32", ["routed_radix"];
    /// How long a host may take to start its daemon.
    LAUNCH_TIMEOUT: Duration = "120", ["orte_startup_timeout"];
    /// How long a host may be silent before it is taken for dead; 0 is for ever.
    HOST_TIMEOUT: Duration = "30", [];
    /// How many bytes of messages that no receive has asked for a rank keeps, on each channel, before it makes their
    /// senders wait.
    UNEXPECTED_LIMIT: usize = "64M", [];
    /// Which version of PMI to speak to a launcher that offers it: 1 or 2. By default it is 2 under `srun`, else 1.
    PMI_VERSION: Option<u32> = "", [];
    /// The PMIx library; by default the launcher's own, or else `libpmix.so.2`.
    PMIX_LIBRARY: Option<String> = "", [];
    /// A folder in which `MPI_Publish_name` keeps names, so that separate jobs find each other's.
    NAME_FOLDER: Option<String> = "", [];
    /// The transports to use, or after `^` those not to use: `shm`, `tcp`, `ofi`. Open MPI's names are understood too.
    TRANSPORTS: Transports = "", ["btl"];
    /// Whether libfabric joins the nodes although `transports` does not name it: `ofi` and `psm2` say so.
    FABRIC: String = "", ["mtl"];
    /// The provider of libfabric, such as `verbs;ofi_rxm`; by default, the library's first choice.
    OFI_PROVIDER: Option<String> = "", ["mtl_ofi_provider_include", "I_MPI_OFI_PROVIDER"];
    /// The adapter for libfabric, as `fi_info` names its domain; by default, the provider's first.
    OFI_DOMAIN: Option<String> = "", [];
    /// How long an attempt to open a connection may take.
    CONNECT_TIMEOUT: Duration = "30", [];
    /// The only interfaces that TCP may use, as names or subnets.
    TCP_INCLUDE: Vec<String> = "", ["btl_tcp_if_include", "HYDRA_IFACE"];
    /// Interfaces that TCP must not use, as names or subnets.
    TCP_EXCLUDE: Vec<String> = "", ["btl_tcp_if_exclude"];
    /// The ports to listen on; by default, any.
    TCP_PORTS: Option<RangeInclusive<u16>> = "", ["MPIEXEC_PORT_RANGE"];
}
