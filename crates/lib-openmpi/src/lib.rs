//! `libmpi.so.40`: the ABI of Open MPI 4.1 and 5.0.

#[macro_use]
mod objects;
mod cxx;

use rankwire_abi::library::*;

struct OpenMpi;

library!(OpenMpi);

impl Abi for OpenMpi {
    #[inline(always)]
    fn decode(&self, domain: Domain, value: i64) -> i64 {
        if self.is_pointer(domain) { objects::decode(value) } else { generated::to_standard(domain, value) }
    }

    #[inline(always)]
    fn encode(&self, domain: Domain, value: i64) -> i64 {
        if self.is_pointer(domain) { objects::encode(value) } else { generated::from_standard(domain, value) }
    }

    #[inline(always)]
    fn is_pointer(&self, domain: Domain) -> bool {
        use Domain::*;
        matches!(domain, Comm | Datatype | Errhandler | File | Group | Info | Message | Op | Request | Session | Win)
    }

    #[inline(always)]
    fn status(&self) -> StatusLayout {
        StatusLayout { size: 6, source: 0, bytes: 4, cancelled: Some(3) }
    }

    fn limit(&self, limit: Limit) -> usize {
        generated::limit(limit)
    }

    fn imitates(&self) -> Option<Imitation> {
        Some(Imitation { banner: "Open MPI v5.0.11, ", version: (3, 1) })
    }
}

export!(fortran::support::c_dup:
    OMPI_C_MPI_DUP_FN OMPI_C_MPI_COMM_DUP_FN OMPI_C_MPI_TYPE_DUP_FN OMPI_C_MPI_WIN_DUP_FN);
export!(fortran::support::c_null_copy:
    OMPI_C_MPI_NULL_COPY_FN OMPI_C_MPI_COMM_NULL_COPY_FN OMPI_C_MPI_TYPE_NULL_COPY_FN OMPI_C_MPI_WIN_NULL_COPY_FN);
export!(fortran::support::c_null_delete:
    OMPI_C_MPI_NULL_DELETE_FN OMPI_C_MPI_COMM_NULL_DELETE_FN OMPI_C_MPI_TYPE_NULL_DELETE_FN OMPI_C_MPI_WIN_NULL_DELETE_FN);

common_blocks!(24);

impl FortranAbi for OpenMpi {
    #[inline(always)]
    fn decode_integer(&self, domain: Domain, value: i64) -> i64 {
        generated::to_standard(domain, value)
    }

    #[inline(always)]
    fn encode_integer(&self, domain: Domain, value: i64) -> i64 {
        generated::from_standard(domain, value)
    }

    #[inline(always)]
    fn addresses(&self, sentinel: Sentinel) -> [*const u8; 2] {
        match sentinel {
            Sentinel::ConversionFnNull => {
                [common_block(sentinel), generated::__mpi_f08_callbacks_MOD_mpi_conversion_fn_null as *const u8]
            }
            _ => [common_block(sentinel); 2],
        }
    }
}
