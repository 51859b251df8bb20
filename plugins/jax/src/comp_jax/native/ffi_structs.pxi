# The structures of XLA's foreign function interface. tests/test_abi.py compares them with jaxlib's header.

cdef struct XLA_FFI_Buffer:
    size_t struct_size
    void *extension_start
    int dtype
    void *data
    int64_t rank
    int64_t *dims

cdef struct XLA_FFI_Args:
    size_t struct_size
    void *extension_start
    int64_t size
    int *types
    XLA_FFI_Buffer **args

cdef struct XLA_FFI_Attrs:
    size_t struct_size
    void *extension_start
    int64_t size
    int *types
    void **names
    void **attrs

cdef struct XLA_FFI_Api:
    size_t struct_size
    void *extension_start
    size_t[3] api_version
    void *internal_api
    void *(*XLA_FFI_Error_Create)(void *) noexcept nogil

cdef struct XLA_FFI_CallFrame:
    size_t struct_size
    void *extension_start
    XLA_FFI_Api *api
    void *ctx
    int stage
    XLA_FFI_Args args
    XLA_FFI_Args rets
    XLA_FFI_Attrs attrs
    void *future

cdef struct XLA_FFI_Error_Create_Args:
    size_t struct_size
    void *extension_start
    char *message
    int errc

cdef struct XLA_FFI_State_Set_Args:
    size_t struct_size
    void *extension_start
    void *ctx
    int stage
    int64_t *type_id
    void *state

cdef struct XLA_FFI_Scalar:
    int dtype
    void *value

ctypedef Error *(*Handler)(XLA_FFI_CallFrame *) noexcept nogil

cdef enum:
    INSTANTIATE
    PREPARE
    INITIALIZE
    EXECUTE
    STAGES

FFI_VERSION = (0, 3)
cdef Words ffi_version = Words(3 * sizeof(size_t), 0, FFI_VERSION[0] | FFI_VERSION[1] << 32)
