//! `libmpi.so.12`: the ABI of MPICH, Intel MPI, MVAPICH and Cray MPICH.

use rankwire_abi::library::*;

struct Mpich;

library!(Mpich);

impl Abi for Mpich {
    #[inline(always)]
    fn decode(&self, domain: Domain, value: i64) -> i64 {
        generated::to_standard(domain, value)
    }

    #[inline(always)]
    fn encode(&self, domain: Domain, value: i64) -> i64 {
        generated::from_standard(domain, value)
    }

    #[inline(always)]
    fn is_pointer(&self, domain: Domain) -> bool {
        domain == Domain::File
    }

    #[inline(always)]
    fn status(&self) -> StatusLayout {
        StatusLayout { size: 5, source: 2, bytes: 0, cancelled: None }
    }

    fn limit(&self, limit: Limit) -> usize {
        generated::limit(limit)
    }

    fn imitates(&self) -> Option<Imitation> {
        Some(Imitation { banner: "MPICH Version:      5.0.2\n", version: (5, 0) })
    }
}

export!(fortran::support::c_dup: MPIR_Dup_fn);

// These sentinels are what the variables hold: our choices in `constants.txt`.
variables!(MPI_UNWEIGHTED: usize = 10, MPI_WEIGHTS_EMPTY: usize = 11, MPI_T_PVAR_ALL_HANDLES: usize = 1);

// The common blocks of `mpif.h`, and the variables of `mpi_f08`.
variables! {
    mpipriv1_: [28], mpipriv2_: [24], mpiprivc_: [2], mpifcmb5_: [4], mpifcmb9_: [4], mpifcmba_: [4],
    MPIR_F08_MPI_BOTTOM: [4], MPIR_F08_MPI_IN_PLACE: [4],
    MPIR_F08_MPI_STATUS_IGNORE_OBJ: [20], MPIR_F08_MPI_STATUSES_IGNORE_OBJ: [20],
    __mpi_f08_link_constants_MOD_mpi_argv_null: [1], __mpi_f08_link_constants_MOD_mpi_argvs_null: [1],
    __mpi_f08_link_constants_MOD_mpi_buffer_automatic: [4], __mpi_f08_link_constants_MOD_mpi_errcodes_ignore: [4],
    __mpi_f08_link_constants_MOD_mpi_unweighted: [4], __mpi_f08_link_constants_MOD_mpi_weights_empty: [4],
}

/// The address of a variable, or of a member at some offset in it.
macro_rules! at {
    ($variable:ident $(+ $offset:literal)?) => {
        (&raw const $variable).cast::<u8>()$(.wrapping_add($offset))?
    };
}

variables! {
    MPI_F_STATUS_IGNORE: *const u8 = at!(mpipriv1_ + 8),
    MPI_F_STATUSES_IGNORE: *const u8 = at!(mpipriv2_),
    MPI_F08_STATUS_IGNORE: *const u8 = at!(MPIR_F08_MPI_STATUS_IGNORE_OBJ),
    MPI_F08_STATUSES_IGNORE: *const u8 = at!(MPIR_F08_MPI_STATUSES_IGNORE_OBJ),
}

/// The keys of predefined attributes, which in Fortran are one more than in C.
const PREDEFINED_KEYS: std::ops::Range<i64> = 0x6400_0000..0x6800_0000;

impl FortranAbi for Mpich {
    #[inline(always)]
    fn decode_integer(&self, domain: Domain, value: i64) -> i64 {
        let is_predefined_key = domain == Domain::Keyval && PREDEFINED_KEYS.contains(&value);
        self.decode(domain, if is_predefined_key { (value - 1) | 1 } else { value })
    }

    #[inline(always)]
    fn encode_integer(&self, domain: Domain, value: i64) -> i64 {
        self.encode(domain, value)
    }

    #[inline(always)]
    fn addresses(&self, sentinel: Sentinel) -> [*const u8; 2] {
        match sentinel {
            Sentinel::Bottom => [at!(mpipriv1_), at!(MPIR_F08_MPI_BOTTOM)],
            Sentinel::InPlace => [at!(mpipriv1_ + 4), at!(MPIR_F08_MPI_IN_PLACE)],
            Sentinel::BufferAutomatic => [at!(mpifcmba_), at!(__mpi_f08_link_constants_MOD_mpi_buffer_automatic)],
            Sentinel::StatusIgnore => [at!(mpipriv1_ + 8), at!(MPIR_F08_MPI_STATUS_IGNORE_OBJ)],
            Sentinel::StatusesIgnore => [at!(mpipriv2_), at!(MPIR_F08_MPI_STATUSES_IGNORE_OBJ)],
            Sentinel::ErrcodesIgnore => [at!(mpipriv2_ + 20), at!(__mpi_f08_link_constants_MOD_mpi_errcodes_ignore)],
            Sentinel::Unweighted => [at!(mpifcmb5_), at!(__mpi_f08_link_constants_MOD_mpi_unweighted)],
            Sentinel::WeightsEmpty => [at!(mpifcmb9_), at!(__mpi_f08_link_constants_MOD_mpi_weights_empty)],
            Sentinel::ArgvNull => [at!(mpiprivc_ + 1), at!(__mpi_f08_link_constants_MOD_mpi_argv_null)],
            Sentinel::ArgvsNull => [at!(mpiprivc_), at!(__mpi_f08_link_constants_MOD_mpi_argvs_null)],
            Sentinel::ConversionFnNull => [
                generated::mpi_conversion_fn_null_ as *const u8,
                generated::__mpi_f08_callbacks_MOD_mpi_conversion_fn_null as *const u8,
            ],
            Sentinel::ConversionFnNullLarge => {
                [generated::__mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c as *const u8; 2]
            }
        }
    }
}
