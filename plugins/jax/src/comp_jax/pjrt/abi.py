"""PJRT's functions in the order of their tables, and the structures that Python reads.

tests/test_abi.py compares both with OpenXLA's headers.
"""

from __future__ import annotations

import ctypes
from typing import Any

VERSION = (0, 112)


def _names(text: str) -> list[str]:
    """A word that ends in a colon is the prefix of those after it."""
    names, prefix = [], ""
    for word in text.split():
        if word.endswith(":"):
            prefix = word[:-1] + "_" if word != ":" else ""
        else:
            names.append(prefix + word)
    return names


FUNCTIONS = _names("""
    Error: Destroy Message GetCode Plugin: Initialize Attributes Event: Destroy IsReady Error Await OnReady
    Client: Create Destroy PlatformName ProcessIndex PlatformVersion Devices AddressableDevices LookupDevice
    LookupAddressableDevice AddressableMemories Compile DefaultDeviceAssignment BufferFromHostBuffer
    DeviceDescription: Id ProcessIndex Attributes Kind DebugString ToString Device: GetDescription IsAddressable
    LocalHardwareId AddressableMemories DefaultMemory MemoryStats Memory: Id Kind DebugString ToString
    AddressableByDevices Executable: Destroy Name NumReplicas NumPartitions NumOutputs SizeOfGeneratedCodeInBytes
    GetCostAnalysis OutputMemoryKinds OptimizedProgram Serialize LoadedExecutable: Destroy GetExecutable
    AddressableDevices Delete IsDeleted Execute Executable: DeserializeAndLoad LoadedExecutable: Fingerprint
    Buffer: Destroy ElementType Dimensions UnpaddedDimensions DynamicDimensionIndices GetMemoryLayout
    OnDeviceSizeInBytes Device Memory Delete IsDeleted CopyToDevice ToHostBuffer IsOnCpu ReadyEvent UnsafePointer
    IncreaseExternalReferenceCount DecreaseExternalReferenceCount OpaqueDeviceMemoryDataPointer
    CopyToDeviceStream: Destroy AddChunk TotalBytes GranuleSize CurrentBytes TopologyDescription: Create Destroy
    PlatformName PlatformVersion GetDeviceDescriptions Serialize Attributes : Compile Executable: OutputElementTypes
    OutputDimensions Buffer: CopyToMemory Client: CreateViewOfDeviceBuffer Executable: Fingerprint
    Client: TopologyDescription Executable: GetCompiledMemoryStats Memory: Kind_Id ExecuteContext: Create Destroy
    Buffer: CopyRawToHost AsyncHostToDeviceTransferManager: Destroy TransferData
    Client: CreateBuffersForAsyncHostToDevice AsyncHostToDeviceTransferManager: RetrieveBuffer Device BufferCount
    BufferSize SetBufferError AddMetadata Client: DmaMap DmaUnmap CreateUninitializedBuffer UpdateGlobalProcessInfo
    TopologyDescription: Deserialize Client: CreateAliasBuffer FulfillAliasBuffer LoadedExecutable: GetDeviceAssignment
    Client: CreateErrorBuffer AsyncHostToDeviceTransferManager: TransferLiteral Buffer: CopyRawToHostFuture
    Device: PoisonExecution CreateAsyncTrackingEvent AsyncTrackingEvent: Destroy Executable: GetCompileOptions
    Buffer: DonateWithControlDependency Event: Create Set Device: GetAttributes Client: Load
    LoadedExecutable: AddressableDeviceLogicalIds Buffer: Bitcast Error: ForEachPayload TopologyDescription: Fingerprint
    Executable: ParameterMemoryKinds Device: ClearMemoryStats TopologyDescription: MakeCanonicalShapeForMemorySpace
    GetMemorySpaceKindIds
""")
# By the number of each extension's type.
EXTENSIONS = {
    4: _names("""
        Layouts: MemoryLayout_Destroy MemoryLayout_Serialize Client_GetDefaultLayout Buffer_MemoryLayout
        Topology_GetDefaultLayout Executable_GetOutputLayouts Executable_GetParameterLayouts
    """),
    5: _names("FFI: Type_Register UserData_Add Register_Handler"),
    19: _names("Shardings: Executable_ParameterShardings Executable_OutputShardings"),
}

# The fields that follow the size and the extensions. Each is a word, or is padded to one.
FIELDS = {
    "NamedValue": "name name_size type int64_value value_size",
    "Program": "code code_size format format_size",
    "Plugin_Attributes_Args": "attributes num_attributes",
    "Client_Create_Args": """
        create_options num_options kv_get_callback kv_get_user_arg kv_put_callback kv_put_user_arg client
    """,
    "Client_LookupDevice_Args": "client id device",
    "Client_LookupAddressableDevice_Args": "client local_hardware_id addressable_device",
    "Client_Compile_Args": "client program compile_options compile_options_size executable",
    "LoadedExecutable_GetExecutable_Args": "loaded_executable executable",
    "Executable_GetCostAnalysis_Args": "executable num_properties properties",
    "Executable_OptimizedProgram_Args": "executable program",
    "Executable_Serialize_Args": """
        executable serialized_bytes serialized_bytes_size serialized_executable serialized_executable_deleter
    """,
    "Executable_DeserializeAndLoad_Args": """
        client serialized_executable serialized_executable_size loaded_executable
        overridden_serialized_compile_options overridden_serialized_compile_options_size
    """,
}
_NARROW = ("type", "id", "local_hardware_id")


def _structure(name: str, fields: str) -> Any:
    names = ["struct_size", "extension_start", *fields.split()]
    layout = [(field, ctypes.c_int if field in _NARROW else ctypes.c_size_t) for field in names]
    return type(name, (ctypes.Structure,), {"_fields_": layout})


STRUCTURES = {name: _structure(name, fields) for name, fields in FIELDS.items()}
