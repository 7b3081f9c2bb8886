//! The part of libfabric's binary interface that is used. Most of its calls are inline functions in C, which go
//! through tables. A structure that the library allocates is declared only as far as it is read.

#![allow(dead_code, reason = "fields that are not read keep the others in place")]

use std::ffi::{c_char, c_int, c_void};

/// 1.17. Later libraries behave as that one did, and have only added fields at the ends of structures.
pub const VERSION: u32 = 1 << 16 | 17;

macro_rules! constants {
    ($($name:ident: $type:ty = $value:expr;)+) => {
        $(pub const $name: $type = $value;)+
        #[cfg(test)]
        const CONSTANTS: &[(&str, u64)] = &[$((stringify!($name), $name as u64)),+];
    };
}

constants! {
    FI_MSG: u64 = 1 << 1;
    FI_RECV: u64 = 1 << 10;
    FI_SEND: u64 = 1 << 11;
    FI_COMPLETION: u64 = 1 << 24;
    FI_TRANSMIT_COMPLETE: u64 = 1 << 27;
    FI_CONTEXT: u64 = 1 << 59;
    FI_CONTEXT2: u64 = 1 << 52;
    FI_ORDER_SAS: u64 = 1 << 8;
    FI_ADDR_UNSPEC: u64 = u64::MAX;
    FI_MR_LOCAL: c_int = 1 << 2;
    FI_MR_VIRT_ADDR: c_int = 1 << 4;
    FI_MR_ALLOCATED: c_int = 1 << 5;
    FI_MR_PROV_KEY: c_int = 1 << 6;
    FI_MR_ENDPOINT: c_int = 1 << 9;
    FI_EP_RDM: c_int = 3;
    FI_THREAD_DOMAIN: c_int = 3;
    FI_RM_ENABLED: c_int = 2;
    FI_CQ_FORMAT_MSG: c_int = 2;
    FI_ENABLE: c_int = 6;
    FI_EAGAIN: isize = 11;
    FI_EAVAIL: isize = 259;
}

macro_rules! structures {
    ($($name:ident = $c:literal { $($field:ident: $type:ty),+ $(,)? })+) => {
        $(#[repr(C)] pub struct $name { $(pub $field: $type),+ })+
        /// Each field's structure in C, name, offset and size.
        #[cfg(test)]
        const FIELDS: &[(&str, &str, usize, usize)] =
            &[$($(($c, stringify!($field), std::mem::offset_of!($name, $field), size_of::<$type>())),+),+];
    };
}

pub type Any = *mut c_void;

structures! {
    Info = "fi_info" {
        next: *mut Info, caps: u64, mode: u64, addr_format: u32, src_addrlen: usize, dest_addrlen: usize,
        src_addr: Any, dest_addr: Any, handle: Any, tx_attr: *mut TxAttr, rx_attr: *mut RxAttr, ep_attr: *mut EpAttr,
        domain_attr: *mut DomainAttr, fabric_attr: *mut FabricAttr,
    }
    TxAttr = "fi_tx_attr" {
        caps: u64, mode: u64, op_flags: u64, msg_order: u64, comp_order: u64, inject_size: usize, size: usize,
    }
    RxAttr = "fi_rx_attr" {
        caps: u64, mode: u64, op_flags: u64, msg_order: u64, comp_order: u64, total_buffered_recv: usize, size: usize,
    }
    EpAttr = "fi_ep_attr" { r#type: c_int, protocol: u32, protocol_version: u32, max_msg_size: usize }
    DomainAttr = "fi_domain_attr" {
        domain: Any, name: *const c_char, threading: c_int, control_progress: c_int, data_progress: c_int,
        resource_mgmt: c_int, av_type: c_int, mr_mode: c_int,
    }
    FabricAttr = "fi_fabric_attr" { fabric: Any, name: *const c_char, prov_name: *const c_char }

    Fid = "fid" { fclass: usize, context: Any, ops: *const FidOps }
    FidOps = "fi_ops" {
        size: usize,
        close: unsafe extern "C" fn(*mut Fid) -> c_int,
        bind: unsafe extern "C" fn(*mut Fid, *mut Fid, u64) -> c_int,
        control: unsafe extern "C" fn(*mut Fid, c_int, Any) -> c_int,
    }

    Fabric = "fid_fabric" { fid: Fid, ops: *const FabricOps }
    FabricOps = "fi_ops_fabric" {
        size: usize,
        domain: unsafe extern "C" fn(*mut Fabric, *mut Info, *mut *mut Domain, Any) -> c_int,
    }

    Domain = "fid_domain" { fid: Fid, ops: *const DomainOps, mr: *const RegionOps }
    DomainOps = "fi_ops_domain" {
        size: usize,
        av_open: unsafe extern "C" fn(*mut Domain, *mut VectorAttr, *mut *mut Vector, Any) -> c_int,
        cq_open: unsafe extern "C" fn(*mut Domain, *mut QueueAttr, *mut *mut Queue, Any) -> c_int,
        endpoint: unsafe extern "C" fn(*mut Domain, *mut Info, *mut *mut Endpoint, Any) -> c_int,
    }

    Region = "fid_mr" { fid: Fid, mem_desc: Any }
    RegionOps = "fi_ops_mr" {
        size: usize,
        reg: unsafe extern "C" fn(*mut Fid, Any, usize, u64, u64, u64, u64, *mut *mut Region, Any) -> c_int,
    }

    Vector = "fid_av" { fid: Fid, ops: *const VectorOps }
    VectorAttr = "fi_av_attr" {
        r#type: c_int, rx_ctx_bits: c_int, count: usize, ep_per_node: usize, name: Any, map_addr: Any, flags: u64,
    }
    VectorOps = "fi_ops_av" {
        size: usize,
        insert: unsafe extern "C" fn(*mut Vector, *const u8, usize, *mut u64, u64, Any) -> c_int,
    }

    Queue = "fid_cq" { fid: Fid, ops: *const QueueOps }
    QueueAttr = "fi_cq_attr" {
        size: usize, flags: u64, format: c_int, wait_obj: c_int, signaling_vector: c_int, wait_cond: c_int,
        wait_set: Any,
    }
    QueueOps = "fi_ops_cq" {
        size: usize,
        read: unsafe extern "C" fn(*mut Queue, *mut Entry, usize) -> isize,
        readfrom: Any,
        readerr: unsafe extern "C" fn(*mut Queue, *mut Failure, u64) -> isize,
    }
    Entry = "fi_cq_msg_entry" { op_context: Any, flags: u64, len: usize }
    Failure = "fi_cq_err_entry" {
        op_context: Any, flags: u64, len: usize, buf: Any, data: u64, tag: u64, olen: usize, err: c_int,
        prov_errno: c_int, err_data: Any, err_data_size: usize,
    }

    Endpoint = "fid_ep" { fid: Fid, ops: Any, cm: *const NameOps, msg: *const MessageOps }
    NameOps = "fi_ops_cm" {
        size: usize,
        setname: Any,
        getname: unsafe extern "C" fn(*mut Fid, *mut u8, *mut usize) -> c_int,
    }
    MessageOps = "fi_ops_msg" {
        size: usize,
        recv: unsafe extern "C" fn(*mut Endpoint, *mut u8, usize, Any, u64, Any) -> isize,
        recvv: Any,
        recvmsg: Any,
        send: unsafe extern "C" fn(*mut Endpoint, *const u8, usize, Any, u64, Any) -> isize,
        sendv: Any,
        sendmsg: unsafe extern "C" fn(*mut Endpoint, *const Message, u64) -> isize,
        inject: unsafe extern "C" fn(*mut Endpoint, *const u8, usize, u64) -> isize,
    }
    Message = "fi_msg" { msg_iov: *const Span, desc: *mut Any, iov_count: usize, addr: u64, context: Any, data: u64 }
    Span = "iovec" { iov_base: *const u8, iov_len: usize }
}

pub type DupInfo = unsafe extern "C" fn(*const Info) -> *mut Info;
pub type GetInfo = unsafe extern "C" fn(u32, *const c_char, *const c_char, u64, *const Info, *mut *mut Info) -> c_int;
pub type OpenFabric = unsafe extern "C" fn(*mut FabricAttr, *mut *mut Fabric, Any) -> c_int;
pub type StrError = unsafe extern "C" fn(c_int) -> *const c_char;

#[cfg(all(test, feature = "fabric"))]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    #[test]
    fn the_c_headers_agree() {
        let headers = ["stddef", "rdma/fi_cm", "rdma/fi_errno"].map(|name| format!("#include <{name}.h>\n"));
        let constants = super::CONSTANTS.iter().map(|(name, value)| format!("{name} == {value}ull"));
        let fields = super::FIELDS.iter().map(|(structure, field, offset, size)| {
            let field = field.trim_start_matches("r#");
            format!("offsetof(struct {structure}, {field}) == {offset} && sizeof ((struct {structure} *)0)->{field} == {size}")
        });
        let claims = constants.chain(fields).map(|claim| format!("_Static_assert({claim}, \"{claim}\");\n"));
        let source: String = headers.into_iter().chain(claims).collect();
        let mut compiler =
            Command::new("cc").args(["-fsyntax-only", "-xc", "-"]).stdin(Stdio::piped()).spawn().unwrap();
        compiler.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
        assert!(compiler.wait().unwrap().success());
    }
}
