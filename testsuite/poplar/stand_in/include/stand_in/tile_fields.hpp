// Fields that only take up the room that they have on the tile.
#pragma once

namespace poplar {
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
} // namespace poplar
