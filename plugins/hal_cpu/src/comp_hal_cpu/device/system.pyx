# cython: language_level=3
"""What the loader needs of the processor and the operating system."""

import os

from libc.errno cimport errno
from posix.dlfcn cimport RTLD_NOW, dlopen, dlsym
from posix.mman cimport PROT_EXEC, mprotect

cdef extern from *:
    """
    #if defined(__x86_64__)
    #include <cpuid.h>
    static void read_cpuid(unsigned leaf, unsigned *r) { __get_cpuid_count(leaf, 0, r, r + 1, r + 2, r + 3); }
    static unsigned read_xcr0(void) {
        unsigned low, high;
        __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
        return low;
    }
    #else
    static void read_cpuid(unsigned leaf, unsigned *r) {}
    static unsigned read_xcr0(void) { return 0; }
    #endif
    """
    void read_cpuid(unsigned leaf, unsigned *registers)
    unsigned read_xcr0()
    void clear_cache "__builtin___clear_cache" (char *start, char *end)

cdef enum:
    OSXSAVE = 1 << 27


def cpuid(unsigned leaf):
    """EAX, EBX, ECX and EDX; zeros for a leaf that the processor lacks."""
    cdef unsigned registers[4]
    registers[:] = [0, 0, 0, 0]
    read_cpuid(leaf, registers)
    return tuple(registers)


def saved_register_sets():
    return read_xcr0() if cpuid(1)[2] & OSXSAVE else 0


def address_of(const unsigned char[::1] memory):
    return <size_t>&memory[0]


def protect(size_t address, size_t size, int protection):
    """`mprotect`, with the flags of the mmap module."""
    if mprotect(<void *>address, size, protection):
        raise OSError(errno, os.strerror(errno))
    if protection & PROT_EXEC:
        clear_cache(<char *>address, <char *>address + size)


def find_symbol(bytes name, bytes library):
    """The address of a C function in a shared library or in those that it needs; 0 if there is none."""
    cdef void *handle = dlopen(library, RTLD_NOW)
    if handle == NULL:
        return 0
    return <size_t>dlsym(handle, name)
