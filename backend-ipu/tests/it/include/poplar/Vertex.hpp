// A stand-in for the Poplar SDK's header of this name: each field has the size and alignment that it has on the tile.
#pragma once
namespace poplar {
enum class VectorLayout { ONE_PTR, SPAN, SHORT_SPAN, SCALED_PTR32, SCALED_PTR64, SCALED_PTR128 };
enum class VectorListLayout { DELTANELEMENTS };

template <VectorLayout> struct Descriptor { unsigned short scaled; };
template <> struct Descriptor<VectorLayout::ONE_PTR> { unsigned address; };
template <> struct Descriptor<VectorLayout::SHORT_SPAN> { unsigned packed; };
template <> struct Descriptor<VectorLayout::SPAN> { unsigned address, count; };

template <class T, VectorLayout L = VectorLayout::SPAN, unsigned Align = 1, bool Interleaved = false>
struct Vector : Descriptor<L> {};
template <class T, VectorListLayout L, unsigned Align = 1, bool Interleaved = false>
struct VectorList { unsigned data, table; };

template <class T> struct Edge { unsigned address; };
template <class T, VectorLayout L, unsigned A, bool I> struct Edge<Vector<T, L, A, I>> : Vector<T, L, A, I> {};
template <class T, VectorListLayout L, unsigned A, bool I> struct Edge<VectorList<T, L, A, I>> : VectorList<T, L, A, I> {};
template <class T> struct Input : Edge<T> {};
template <class T> struct Output : Edge<T> {};
template <class T> struct InOut : Edge<T> {};

struct Vertex {};
struct MultiVertex {};
} // namespace poplar
