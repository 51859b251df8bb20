"""A client, its devices and their memories. All are one CPU and one memory, under the names that JAX expects."""

from __future__ import annotations

import comp
from comp_jax import _native
from comp_jax._native import RELEASE_NOTHING, Handle
from comp_jax.pjrt.answers import listed, text

# Under any other name, JAX would lower no callback and little of linear algebra, and would drop donation and DLPack.
PLATFORM = "cpu"
MEMORY_KINDS = ("device", "pinned_host", "unpinned_host")


class Client(Handle):
    def __init__(self, count: int) -> None:
        self.devices = [Device(number) for number in range(count)]
        self.answer(
            Client_PlatformName=text(PLATFORM),
            Client_PlatformVersion=text(f"comp {comp.__version__}"),
            Client_ProcessIndex=[0],
            Client_Devices=listed(self.devices),
            Client_AddressableDevices=listed(self.devices),
            Client_AddressableMemories=listed([memory for device in self.devices for memory in device.memories]),
        )

    def device(self, number: int) -> Device:
        if not 0 <= number < len(self.devices):
            raise comp.Error(f"there is no device {number}", hint=f"set jax_num_cpu_devices to {number + 1} or more")
        return self.devices[number]


class Device(Handle):
    """It is also its own description. jaxlib aborts the process if most of these questions go unanswered."""

    def __init__(self, number: int) -> None:
        self.memories = [Memory(self, number, kind) for kind in range(len(MEMORY_KINDS))]
        self.answer(
            Device_GetDescription=[self],
            Device_IsAddressable=[True],
            Device_LocalHardwareId=[number],
            Device_AddressableMemories=listed(self.memories),
            Device_DefaultMemory=[self.memories[0]],
            Device_GetAttributes=[0, 0, 0, RELEASE_NOTHING],
            Device_CreateAsyncTrackingEvent=[0, 0, 0],
            DeviceDescription_Id=[number],
            DeviceDescription_ProcessIndex=[0],
            DeviceDescription_Attributes=[0, 0],
            DeviceDescription_Kind=text(PLATFORM),
            DeviceDescription_DebugString=text(f"{PLATFORM}:{number}"),
            DeviceDescription_ToString=text(f"CompDevice(id={number})"),
        )


class Memory(_native.Memory):
    def __init__(self, device: Device, device_number: int, kind: int) -> None:
        super().__init__(device)
        name = text(f"{PLATFORM}:{device_number}:{MEMORY_KINDS[kind]}")
        self.answer(
            Memory_Id=[device_number * len(MEMORY_KINDS) + kind],
            Memory_Kind=text(MEMORY_KINDS[kind]),
            Memory_Kind_Id=[kind],
            Memory_DebugString=name,
            Memory_ToString=name,
            Memory_AddressableByDevices=listed([device]),
        )
