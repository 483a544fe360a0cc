//! A safe interface to the saxpy module, over the few calls of fatrt that it takes.
use std::ffi::{c_void, CStr};
use std::os::raw::{c_char, c_int};
use std::{mem, ptr};

pub type Result<T> = std::result::Result<T, String>;

/// Every handle of fatrt is a struct with one 64-bit id.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Handle(u64);

/// `fatrt_launch` as release 0.1 has it. Later releases take it too, because of `struct_size`.
#[repr(C)]
struct Launch {
    struct_size: usize,
    grid: [u32; 3],
    block: [u32; 3],
    cluster: [u32; 3],
    shared_bytes: u32,
    flags: u64,
    stream: Handle,
    args: *const *const c_void,
    arg_count: usize,
    arg_sizes: *const usize,
}

const BACKEND_DEFAULT: c_int = 0;
const MEMORY_DEVICE: c_int = 0;
const BLOCK: u32 = 256;

extern "C" {
    fn saxpy_module() -> Handle;
    fn fatrt_error_message() -> *const c_char;
    fn fatrt_context_primary(backend: c_int, device: c_int, context: &mut Handle) -> c_int;
    fn fatrt_module_kernel(
        module: Handle,
        context: Handle,
        name: *const c_char,
        kernel: &mut Handle,
    ) -> c_int;
    fn fatrt_kernel_launch(kernel: Handle, context: Handle, launch: &Launch) -> c_int;
    fn fatrt_buffer_alloc(
        context: Handle,
        memory: c_int,
        size: usize,
        buffer: &mut Handle,
    ) -> c_int;
    fn fatrt_buffer_free(buffer: Handle) -> c_int;
    fn fatrt_buffer_address(buffer: Handle, address: &mut *mut c_void) -> c_int;
    fn fatrt_buffer_write(buffer: Handle, offset: usize, data: *const c_void, size: usize)
        -> c_int;
    fn fatrt_buffer_read(buffer: Handle, offset: usize, data: *mut c_void, size: usize) -> c_int;
}

fn check(status: c_int) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(unsafe { CStr::from_ptr(fatrt_error_message()) }.to_string_lossy().into_owned()),
    }
}

fn pointer_to<T>(value: &T) -> *const c_void {
    (value as *const T).cast()
}

/// Floats in device memory.
pub struct Buffer {
    handle: Handle,
    len: usize,
}

impl Buffer {
    pub fn read(&self) -> Result<Vec<f32>> {
        let mut values = vec![0.0_f32; self.len];
        let size = mem::size_of_val(values.as_slice());
        check(unsafe { fatrt_buffer_read(self.handle, 0, values.as_mut_ptr().cast(), size) })?;
        Ok(values)
    }

    fn address(&self) -> Result<*mut c_void> {
        let mut address = ptr::null_mut();
        check(unsafe { fatrt_buffer_address(self.handle, &mut address) })?;
        Ok(address)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        unsafe { fatrt_buffer_free(self.handle) };
    }
}

/// The primary context of the first GPU, or of the host if there is none.
pub struct Context(Handle);

impl Context {
    pub fn primary() -> Result<Context> {
        let mut handle = Handle::default();
        check(unsafe { fatrt_context_primary(BACKEND_DEFAULT, 0, &mut handle) })?;
        Ok(Context(handle))
    }

    pub fn upload(&self, values: &[f32]) -> Result<Buffer> {
        let mut buffer = Buffer { handle: Handle::default(), len: values.len() };
        let size = mem::size_of_val(values);
        check(unsafe { fatrt_buffer_alloc(self.0, MEMORY_DEVICE, size, &mut buffer.handle) })?;
        check(unsafe { fatrt_buffer_write(buffer.handle, 0, values.as_ptr().cast(), size) })?;
        Ok(buffer)
    }

    /// Sets y to a * x + y.
    pub fn saxpy(&self, a: f32, x: &Buffer, y: &mut Buffer) -> Result<()> {
        let n = match i32::try_from(x.len) {
            Ok(n) if x.len == y.len => n as u32,
            _ => return Err("x and y must have one length, below 2^31".into()),
        };
        let mut kernel = Handle::default();
        let name = b"saxpy\0".as_ptr().cast();
        check(unsafe { fatrt_module_kernel(saxpy_module(), self.0, name, &mut kernel) })?;
        let (x, y) = (x.address()?, y.address()?);
        let args = [pointer_to(&n), pointer_to(&a), pointer_to(&x), pointer_to(&y)];
        let sizes = [4, 4, mem::size_of_val(&x), mem::size_of_val(&y)];
        let launch = Launch {
            struct_size: mem::size_of::<Launch>(),
            grid: [(n + BLOCK - 1) / BLOCK, 1, 1],
            block: [BLOCK, 1, 1],
            cluster: [0; 3],
            shared_bytes: 0,
            flags: 0,
            stream: Handle::default(),
            args: args.as_ptr(),
            arg_count: args.len(),
            arg_sizes: sizes.as_ptr(),
        };
        check(unsafe { fatrt_kernel_launch(kernel, self.0, &launch) })
    }
}
