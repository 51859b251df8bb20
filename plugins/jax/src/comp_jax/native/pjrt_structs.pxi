# The structures of PJRT's C interface that the functions here read, each as far as its last field in use.
# tests/test_abi.py compares them with OpenXLA's headers.

# The start of most functions' arguments: what is asked about, and a word for each part of the answer.
cdef struct Question:
    size_t struct_size
    void *extension_start
    void *subject
    size_t[8] answer

cdef struct PJRT_Event_OnReady_Args:
    size_t struct_size
    void *extension_start
    void *event
    void (*callback)(void *, void *) noexcept nogil
    void *user_arg

cdef struct PJRT_Buffer_MemoryLayout_Tiled:
    size_t struct_size
    void *extension_start
    int64_t *minor_to_major
    size_t minor_to_major_size

cdef struct PJRT_Buffer_MemoryLayout:
    size_t struct_size
    void *extension_start
    PJRT_Buffer_MemoryLayout_Tiled tiled

cdef struct PJRT_Client_BufferFromHostBuffer_Args:
    size_t struct_size
    void *extension_start
    void *client
    void *data
    int type
    int64_t *dims
    size_t num_dims
    int64_t *byte_strides
    size_t num_byte_strides
    int host_buffer_semantics
    void *device
    void *memory
    void *device_layout
    void *done_with_host_buffer
    void *buffer

cdef struct PJRT_Client_CreateViewOfDeviceBuffer_Args:
    size_t struct_size
    void *extension_start
    void *client
    void *device_buffer_ptr
    int64_t *dims
    size_t num_dims
    int element_type
    PJRT_Buffer_MemoryLayout *layout
    void *device
    void (*on_delete_callback)(void *, void *) noexcept nogil
    void *on_delete_callback_arg
    size_t stream
    void *buffer
    void *memory

cdef struct PJRT_Client_CreateUninitializedBuffer_Args:
    size_t struct_size
    void *extension_start
    void *client
    int64_t *shape_dims
    size_t shape_num_dims
    int shape_element_type
    void *shape_layout
    void *device
    void *memory
    void *buffer

cdef struct PJRT_Buffer_ToHostBuffer_Args:
    size_t struct_size
    void *extension_start
    void *src
    PJRT_Buffer_MemoryLayout *host_layout
    void *dst
    size_t dst_size
    void *event

cdef struct PJRT_FFI_UserData:
    int64_t type_id
    void *data

cdef struct PJRT_FFI_UserData_Add_Args:
    size_t struct_size
    void *extension_start
    void *context
    PJRT_FFI_UserData user_data

cdef struct PJRT_ExecuteOptions:
    size_t struct_size
    void *extension_start
    void *send_callbacks
    void *recv_callbacks
    size_t num_send_ops
    size_t num_recv_ops
    int launch_id
    int64_t *non_donatable_input_indices
    size_t num_non_donatable_input_indices
    void *context

cdef struct PJRT_LoadedExecutable_Execute_Args:
    size_t struct_size
    void *extension_start
    void *executable
    PJRT_ExecuteOptions *options
    void ***argument_lists
    size_t num_devices
    size_t num_args
    void ***output_lists
    void **device_complete_events
