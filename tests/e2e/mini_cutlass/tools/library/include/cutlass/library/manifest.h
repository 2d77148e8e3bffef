#pragma once
namespace cutlass { namespace library {
class Manifest { public: void (*last)(float *); };
} }
