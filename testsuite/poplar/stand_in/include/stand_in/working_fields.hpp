// Fields with the part of Poplar's API that codelet relies on. As there, an input cannot be written, and only a
// layout that stores a count has a size. An index out of range stops the program.
#pragma once
#include <cstdlib>
#include <cstring>
#include <stand_in/rows.hpp>

namespace stand_in {
template <class T, bool HasSize> class Elements {
  T *first = nullptr;
  std::size_t count = 0;

public:
  T &operator[](std::size_t index) const { return index < count ? first[index] : (std::abort(), *first); }
  std::size_t size() const { static_assert(HasSize, "this layout has no size"); return count; }
  void connect(const Rows &rows) { first = static_cast<T *>(rows.at(0).data), count = rows.at(0).bytes / sizeof(T); }
};

template <class Each, bool HasSize> class Table {
  std::vector<Each> rows;

public:
  const Each &operator[](std::size_t index) const { return rows.at(index); }
  std::size_t size() const { static_assert(HasSize, "this layout has no size"); return rows.size(); }
  void connect(const Rows &given) {
    rows.resize(given.size());
    for (std::size_t row = 0; row < given.size(); ++row) rows[row].connect({given[row]});
  }
};

template <class T> class Scalar {
  Elements<T, false> element;

public:
  T &operator*() const { return element[0]; }
  void connect(const Rows &rows) { element.connect(rows); }
};

constexpr bool has_size(poplar::VectorLayout layout) {
  return layout == poplar::VectorLayout::SPAN || layout == poplar::VectorLayout::SHORT_SPAN;
}

template <class Field> auto connect(Field &field, const Rows &rows, int) -> decltype(field.connect(rows)) { field.connect(rows); }
// A plain member takes the value.
template <class Member> void connect(Member &member, const Rows &rows, long) {
  std::memcpy(static_cast<void *>(&member), rows.at(0).data, sizeof member);
}
template <class Field> void connect(Field &field, const Rows &rows) { connect(field, rows, 0); }
} // namespace stand_in

namespace poplar {
template <class T, VectorLayout L = VectorLayout::SPAN, unsigned Align = 1, bool Interleaved = false>
struct Vector : stand_in::Table<T, stand_in::has_size(L)> {};
template <class T, VectorListLayout L, unsigned Align = 1, bool Interleaved = false> struct VectorList;

template <class T> using ReadOnly = const T;
template <class T> using Writable = T;
template <class T, template <class> class Access> struct Edge : stand_in::Scalar<Access<T>> {};
template <class T, VectorLayout L, unsigned A, bool I, template <class> class Access>
struct Edge<Vector<T, L, A, I>, Access> : stand_in::Elements<Access<T>, stand_in::has_size(L)> {};
template <class T, VectorListLayout L, unsigned A, bool I, template <class> class Access>
struct Edge<VectorList<T, L, A, I>, Access> : stand_in::Table<stand_in::Elements<Access<T>, true>, true> {};
template <class T> struct Input : Edge<T, ReadOnly> {};
template <class T> struct Output : Edge<T, Writable> {};
template <class T> struct InOut : Edge<T, Writable> {};
} // namespace poplar
