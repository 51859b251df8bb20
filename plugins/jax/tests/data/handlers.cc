// Handlers as a library would write them, with jaxlib's header.
#include <thread>

#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;
using Floats = ffi::Buffer<ffi::F32>;
using Result = ffi::ResultBuffer<ffi::F32>;

// y[i] = scale * x[i] + offsets[i], in the order of memory. The last element tells what else it was given.
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    Affine,
    [](float scale, ffi::Span<const int32_t> offsets, std::string_view mode, ffi::Dictionary more, Floats x, Result y) {
        if (mode != "plain") return ffi::Error::InvalidArgument("unknown mode " + std::string(mode));
        for (size_t i = 0; i < x.element_count(); i++) y->typed_data()[i] = scale * x.typed_data()[i] + offsets[i];
        y->typed_data()[x.element_count() - 1] = 100 * x.dimensions()[0] + *more.get<uint8_t>("tag");
        return ffi::Error::Success();
    },
    ffi::Ffi::Bind()
        .Attr<float>("scale")
        .Attr<ffi::Span<const int32_t>>("offsets")
        .Attr<std::string_view>("mode")
        .Attr<ffi::Dictionary>("more")
        .Arg<Floats>()
        .Ret<Floats>());

// It changes one element of its aliased operand, on a thread of its own.
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    Later,
    [](Floats x, Result y) {
        ffi::Promise promise;
        ffi::Future future(promise);
        std::thread([=]() mutable {
            y->typed_data()[0] = x.typed_data() == y->typed_data() ? -1 : -2;
            promise.SetAvailable();
        }).detach();
        return future;
    },
    ffi::Ffi::Bind().Arg<Floats>().Ret<Floats>());

extern "C" {
int counters_alive;
}

struct Counter {
    static ffi::TypeId id;
    explicit Counter(float start) : value(start) { counters_alive++; }
    ~Counter() { counters_alive--; }
    float value;
};
ffi::TypeId Counter::id;

extern "C" {
ffi::TypeId *counter_id = &Counter::id;
ffi::TypeInfo counter_info = ffi::MakeTypeInfo<Counter>();
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(
    StartCount, [](float start) -> ffi::ErrorOr<std::unique_ptr<Counter>> { return std::make_unique<Counter>(start); },
    ffi::Ffi::BindInstantiate().Attr<float>("start"));

XLA_FFI_DEFINE_HANDLER_SYMBOL(
    Count,
    [](Counter *counter, float, Result y) {
        y->typed_data()[0] = counter->value++;
        return ffi::Error::Success();
    },
    ffi::Ffi::Bind().Ctx<ffi::State<Counter>>().Attr<float>("start").Ret<Floats>());
