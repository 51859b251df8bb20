# The interpreter's loop. It trusts the bytecode to be verified, and runs without the GIL.
# bytecode/instructions.py gives each instruction's operands.

cdef extern from *:
    bint __builtin_add_overflow(int64_t, int64_t, int64_t *) noexcept nogil
    bint __builtin_mul_overflow(int64_t, int64_t, int64_t *) noexcept nogil

# Saved programs hold these numbers: add at the end only.
cpdef enum Opcode:
    MOVE, RELEASE, SELECT, JUMP, JUMP_UNLESS, CALL, RETURN, INVOKE, ASSERT
    ADD, SUB, MUL, DIV_S, DIV_U, REM_S, REM_U, AND, OR, XOR, SHL, SHR_S, SHR_U, MIN_S, MIN_U, MAX_S, MAX_U
    EQ, NE, LT_S, LT_U, LTE_S, LTE_U, EXT_S, EXT_U, CHECKED_ADD, CHECKED_MUL
    ALLOC, OFFSET, UNIQUE, COPY, LOAD, STORE, GLOBAL_LOAD, GLOBAL_STORE

cdef enum Status:
    DONE, CANCELLED, NATIVE_FAILED, RAISED, ASSERTION_FAILED, DIVISION_BY_ZERO, TOO_DEEP, BAD_SIZE, NO_MEMORY
    OUT_OF_BOUNDS, CUSTOM_FAILED

cdef enum:
    MAX_DEPTH = 100000
    MAX_STACK = 1 << 25  # registers
    LINK = 2  # registers below each frame: where its call instruction and its caller's frame are

# One call from Python.
cdef struct Fiber:
    CompCall *call
    Owner *stack
    int64_t *native_values
    int64_t base, top   # the running frame, in registers from the start of the stack
    const int32_t *pc   # on a fault: the instruction
    int64_t size        # on NO_MEMORY: the request; on CUSTOM_FAILED: its status
    PyObject *raised    # on RAISED: the exception


cdef inline uint64_t unsigned_bits(uint64_t value, int bits) noexcept nogil:
    return value << (64 - bits) >> (64 - bits)


cdef inline uint64_t arithmetic(Opcode opcode, int64_t a, int64_t b, int bits) noexcept nogil:
    """Registers hold integers sign-extended, which keeps their unsigned order too. No case traps."""
    cdef uint64_t x = unsigned_bits(a, bits), y = unsigned_bits(b, bits)
    if opcode == ADD: return x + y
    elif opcode == SUB: return x - y
    elif opcode == MUL: return x * y
    elif opcode == DIV_S: return -x if b == -1 else <uint64_t>(a / b)
    elif opcode == DIV_U: return x / y
    elif opcode == REM_S: return 0 if b == -1 else a % b
    elif opcode == REM_U: return x % y
    elif opcode == AND: return x & y
    elif opcode == OR: return x | y
    elif opcode == XOR: return x ^ y
    elif opcode == SHL: return x << y if y < 64 else 0
    elif opcode == SHR_S: return a >> (y if y < 64 else 63)
    elif opcode == SHR_U: return x >> y if y < 64 else 0
    elif opcode == MIN_S: return min(a, b)
    elif opcode == MIN_U: return min(x, y)
    elif opcode == MAX_S: return max(a, b)
    elif opcode == MAX_U: return max(x, y)
    elif opcode == EQ: return a == b
    elif opcode == NE: return a != b
    elif opcode == LT_S: return a < b
    elif opcode == LT_U: return x < y
    elif opcode == LTE_S: return a <= b
    else: return x <= y


cdef inline Register *link(Register *frame) noexcept nogil:
    return frame - LINK


cdef inline Register *push_frame(Fiber *fiber, Routine *routine) noexcept nogil:
    """A new frame above the running one, or NULL. It may move the stack."""
    cdef int64_t base = fiber.top + LINK, top = base + routine.registers
    cdef Owner *larger
    if not fiber.stack or top * <int64_t>sizeof(Register) > fiber.stack.size:
        larger = allocate(2 * top * sizeof(Register)) if top <= MAX_STACK else NULL
        if not larger:
            return NULL
        if fiber.stack:
            memcpy(larger.start, fiber.stack.start, fiber.top * sizeof(Register))
            release(fiber.stack)
        fiber.stack = larger
    cdef Register *frame = <Register *>fiber.stack.start + base
    link(frame)[0] = Register(<int64_t>fiber.pc, NULL)
    link(frame)[1] = Register(fiber.base, NULL)
    memcpy(frame, routine.frame, routine.registers * sizeof(Register))
    fiber.base, fiber.top = base, top
    return frame


cdef Status invoke_python(Module module, Fiber *fiber, Register *frame, const int32_t *pc) noexcept with gil:
    try:
        module.call_python(pc[1], frame, pc + 3, pc + 4 + pc[2])
        return DONE
    except BaseException as error:
        Py_INCREF(error)
        fiber.raised = <PyObject *>error
        return RAISED


cdef inline Status invoke_native(Import *callee, Fiber *fiber, Register *frame, const int32_t *pc) noexcept nogil:
    cdef int i, count = pc[2]
    cdef int64_t *values = fiber.native_values
    for i in range(count):
        values[i] = frame[pc[3 + i]].value
    cdef int32_t status = callee.function(callee.state, fiber.call, values, count, values + count)
    if status:
        return CANCELLED if status == 1 else NATIVE_FAILED
    for i in range(pc[3 + count]):
        frame[pc[4 + count + i]].value = values[count + i]
    return DONE


cdef inline Status invoke(Module module, Fiber *fiber, Register *frame, const int32_t *pc) noexcept nogil:
    if module.imports[pc[1]].function:
        return invoke_native(&module.imports[pc[1]], fiber, frame, pc)
    if module.imports[pc[1]].custom:
        fiber.size = call_custom(module.imports[pc[1]].custom, fiber.call, fiber.native_values, frame, pc + 3,
                                 pc + 4 + pc[2])
        return DONE if not fiber.size else CANCELLED if fiber.call.cancel else CUSTOM_FAILED
    return invoke_python(module, fiber, frame, pc)


cdef Status invoke_timed(Module module, Fiber *fiber, Register *frame, const int32_t *pc) noexcept nogil:
    """An import that calls back into the program is not charged for the imports that run meanwhile."""
    cdef int64_t start = _pool.clock() - module.timed_nanoseconds
    cdef Status status = invoke(module, fiber, frame, pc)
    cdef int64_t spent = max(_pool.clock() - module.timed_nanoseconds - start, 0)
    module.imports[pc[1]].calls += 1
    module.imports[pc[1]].nanoseconds += spent
    module.timed_nanoseconds += spent
    return status


def cost_of_timing():
    """The nanoseconds that one reading of the clock takes."""
    cdef int64_t least = INT64_MAX, start
    cdef int trial, reading
    for trial in range(8):
        start = _pool.clock()
        for reading in range(31):
            _pool.clock()
        least = min(least, _pool.clock() - start)
    return least / 32.0


cdef inline const int32_t *after_call(const int32_t *pc) noexcept nogil:
    return pc + 4 + pc[2] + pc[3 + pc[2]]


cdef Status execute(Module module, Fiber *fiber, const int32_t *pc, Register *results) noexcept nogil:
    """Run until the frame on the stack returns, or something fails."""
    cdef Register *r = <Register *>fiber.stack.start + fiber.base
    cdef Register *caller
    cdef const int32_t *site
    cdef Owner *owner
    cdef Opcode opcode
    cdef Status status
    cdef int64_t a, b
    cdef int i, depth = 0
    while True:
        fiber.pc = pc
        opcode = <Opcode>pc[0]
        if opcode == MOVE:
            assign(&r[pc[1]], &r[pc[2]])
            pc += 3
        elif opcode == RELEASE:
            for i in range(pc[1]):
                put(&r[pc[2 + i]], 0, NULL)
            pc += 2 + pc[1]
        elif opcode == SELECT:
            assign(&r[pc[1]], &r[pc[3] if r[pc[2]].value else pc[4]])
            pc += 5
        elif opcode == JUMP:
            if fiber.call.cancel:
                return CANCELLED
            pc = module.code + pc[1]
        elif opcode == JUMP_UNLESS:
            pc = pc + 3 if r[pc[1]].value else module.code + pc[2]
        elif opcode == CALL:
            if fiber.call.cancel:
                return CANCELLED
            depth += 1
            r = push_frame(fiber, &module.routines[pc[1]]) if depth < MAX_DEPTH else NULL
            if not r:
                return TOO_DEEP
            caller = <Register *>fiber.stack.start + link(r)[1].value
            for i in range(pc[2]):
                assign(&r[i], &caller[pc[3 + i]])
            pc = module.code + module.routines[pc[1]].entry
        elif opcode == RETURN:
            if depth == 0:
                for i in range(pc[1]):
                    assign(&results[i], &r[pc[2 + i]])
                return DONE
            depth -= 1
            site, caller = <const int32_t *>link(r)[0].value, <Register *>fiber.stack.start + link(r)[1].value
            for i in range(pc[1]):
                assign(&caller[site[4 + site[2] + i]], &r[pc[2 + i]])
            clear(r, fiber.top - fiber.base)
            fiber.base, fiber.top = link(r)[1].value, fiber.base - LINK
            r, pc = caller, after_call(site)
        elif opcode == INVOKE:
            if fiber.call.cancel:
                return CANCELLED
            status = invoke_timed(module, fiber, r, pc) if module.is_timed else invoke(module, fiber, r, pc)
            if status != DONE:
                return status
            pc = after_call(pc)
        elif opcode == ASSERT:
            if not r[pc[1]].value:
                return ASSERTION_FAILED
            pc += 4 + pc[3]
        elif opcode == EXT_S:
            r[pc[1]].value = signed_bits(r[pc[2]].value, pc[3])
            pc += 4
        elif opcode == EXT_U:
            r[pc[1]].value = unsigned_bits(r[pc[2]].value, pc[3])
            pc += 4
        elif opcode == CHECKED_ADD:
            a, b = r[pc[2]].value, r[pc[3]].value
            if a < 0 or b < 0 or __builtin_add_overflow(a, b, &r[pc[1]].value):
                return BAD_SIZE
            pc += 4
        elif opcode == CHECKED_MUL:
            a, b = r[pc[2]].value, r[pc[3]].value
            if a < 0 or b < 0 or __builtin_mul_overflow(a, b, &r[pc[1]].value):
                return BAD_SIZE
            pc += 4
        elif opcode == ALLOC:
            fiber.size = r[pc[2]].value
            owner = allocate(fiber.size)
            if not owner:
                return NO_MEMORY
            put(&r[pc[1]], <int64_t>owner.start, owner)
            pc += 3
        elif opcode == OFFSET:
            retain(r[pc[2]].owner)
            put(&r[pc[1]], <uint64_t>r[pc[2]].value + <uint64_t>r[pc[3]].value, r[pc[2]].owner)
            pc += 4
        elif opcode == UNIQUE:
            fiber.size = r[pc[2]].value
            if not spans(&r[pc[1]], 0, fiber.size):
                return OUT_OF_BOUNDS
            if not is_exclusive(r[pc[1]].owner):
                owner = allocate(fiber.size)
                if not owner:
                    return NO_MEMORY
                copy_bytes(threads, owner.start, <char *>r[pc[1]].value, fiber.size)
                put(&r[pc[1]], <int64_t>owner.start, owner)
            pc += 3
        elif opcode == COPY:
            a = r[pc[3]].value
            if not spans(&r[pc[1]], 0, a) or not spans(&r[pc[2]], 0, a) or r[pc[2]].owner.kind == READ_ONLY:
                return OUT_OF_BOUNDS
            copy_bytes(threads, <char *>r[pc[2]].value, <char *>r[pc[1]].value, a)
            pc += 4
        elif opcode == LOAD:
            a, b = r[pc[3]].value, 0
            if not spans(&r[pc[2]], a, pc[4] // 8):
                return OUT_OF_BOUNDS
            memcpy(&b, <char *>r[pc[2]].value + a, pc[4] // 8)  # the low bytes: every supported CPU is little-endian
            r[pc[1]].value = signed_bits(b, pc[4])
            pc += 5
        elif opcode == STORE:
            a = r[pc[3]].value
            if not spans(&r[pc[2]], a, pc[4] // 8) or r[pc[2]].owner.kind == READ_ONLY:
                return OUT_OF_BOUNDS
            memcpy(<char *>r[pc[2]].value + a, &r[pc[1]].value, pc[4] // 8)
            pc += 5
        elif opcode == GLOBAL_LOAD:
            assign(&r[pc[1]], &module.globals[pc[2]])
            pc += 3
        elif opcode == GLOBAL_STORE:
            assign(&module.globals[pc[1]], &r[pc[2]])
            pc += 3
        else:
            a, b = r[pc[2]].value, r[pc[3]].value
            if DIV_S <= opcode <= REM_U and unsigned_bits(b, pc[4]) == 0:
                return DIVISION_BY_ZERO
            r[pc[1]].value = signed_bits(arithmetic(opcode, a, b, pc[4]), pc[4])
            pc += 5


cdef object explain(Module module, Fiber *fiber, Status status):
    """The exception for a fiber that stopped early."""
    cdef const int32_t *pc = fiber.pc
    cdef Register *r = <Register *>fiber.stack.start + fiber.base
    if status == RAISED:
        error = <object>fiber.raised
        Py_DECREF(error)
    elif status == CANCELLED and fiber.call == &main_call:
        PyErr_CheckSignals()
        error = KeyboardInterrupt()
    elif status == CANCELLED:
        error = Error("the call was cancelled")
    elif status == NATIVE_FAILED:
        error = Error(fiber.call.error.decode() if fiber.call.error else "a native import failed")
    elif status == CUSTOM_FAILED:
        error = (<NativeSite>module.python_imports[pc[1]][0]).explain(fiber.call, fiber.native_values, fiber.size)
    elif status == ASSERTION_FAILED:
        message = module.image.messages[pc[2]]
        for i in range(pc[3]):
            message = message.replace(f"{{{i}}}", str(r[pc[4 + i]].value))
        error = Error(message)
    elif status == DIVISION_BY_ZERO:
        error = Error("integer division by zero")
    elif status == TOO_DEEP:
        error = Error(f"recursion is too deep: the limit is {MAX_DEPTH} calls, with {MAX_STACK} values among them")
    elif status == BAD_SIZE:
        a, b = r[pc[2]].value, r[pc[3]].value
        problem = "has a negative extent" if a < 0 or b < 0 else "overflows"
        error = Error(f"the size {a} {'+' if pc[0] == CHECKED_ADD else '*'} {b} {problem}")
    elif status == NO_MEMORY:
        error = Error(f"out of memory: cannot allocate {fiber.size} bytes")
    else:
        error = Error("an access falls outside its buffer, or writes to a constant one")
    return module.image.locate(pc - module.code, error)


cdef int run(Module module, int routine, Register *arguments, int count, Register *results,
             Cancellation cancellation) except -1:
    """Call a routine. The refs in `arguments` move into it."""
    cdef CompCall call = CompCall(0, NULL)
    cdef Fiber fiber = Fiber(&call, NULL, NULL, 0, 0, NULL, 0, NULL)
    cdef Status status
    if cancellation is not None:
        fiber.call = &cancellation.call
    elif PyThread_get_thread_ident() == main_thread:
        fiber.call = interruptible_call(&module.routines[routine])
    cdef Register *frame = push_frame(&fiber, &module.routines[routine])
    if not frame:
        raise Error("out of memory: cannot allocate the call's registers")
    try:
        fiber.native_values = <int64_t *>malloc((module.widest_import + 1) * sizeof(int64_t))
        if not fiber.native_values:
            raise MemoryError
        if count:
            memcpy(frame, arguments, count * sizeof(Register))
            memset(arguments, 0, count * sizeof(Register))
        with nogil:
            status = execute(module, &fiber, module.code + module.routines[routine].entry, results)
        if status != DONE:
            raise explain(module, &fiber, status)
    finally:
        clear(<Register *>fiber.stack.start, fiber.top)
        release(fiber.stack)
        free(fiber.native_values)
    return 0
