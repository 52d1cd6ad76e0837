/* Fortran arrays whose elements are not next to each other, such as a row or `points%x`. gfortran's
 * own packing for a CONTIGUOUS argument gets the second kind wrong, so the module asks here. */
#include <ISO_Fortran_binding.h>
#include <lull/lull.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char* packed;

static int is_dense(const CFI_cdesc_t* array, size_t* size) {
  int dense = 1;
  *size = array->elem_len;
  for (int axis = 0; axis < array->rank; axis++) {
    if (array->dim[axis].extent == -1) {
      fputs("lull: an assumed-size array has no size; give a section, such as a(1:n)\n", stderr);
      exit(LULL_INVALID);
    }
    if (array->dim[axis].extent > 1 && array->dim[axis].sm != (CFI_index_t)*size) dense = 0;
    *size *= array->dim[axis].extent > 0 ? (size_t)array->dim[axis].extent : 0;
  }
  return dense || *size == 0;
}

static char* element(const CFI_cdesc_t* array, CFI_index_t number) {
  char* address = array->base_addr;
  for (int axis = 0; axis < array->rank; number /= array->dim[axis++].extent) {
    address += number % array->dim[axis].extent * array->dim[axis].sm;
  }
  return address;
}

/* The array's bytes in one piece: itself, or a copy that lasts until this thread's next call. */
void lull_fortran_view(const CFI_cdesc_t* array, lull_bytes* view) {
  view->data = array->base_addr;
  if (is_dense(array, &view->size)) return;
  free(packed);
  view->data = packed = malloc(view->size);
  for (size_t at = 0; packed && at < view->size; at += array->elem_len) {
    memcpy(packed + at, element(array, (CFI_index_t)(at / array->elem_len)), array->elem_len);
  }
}

/* Makes changes to the view reach the array. */
void lull_fortran_put_back(const CFI_cdesc_t* array) {
  size_t size;
  if (is_dense(array, &size)) return;
  for (size_t at = 0; packed && at < size; at += array->elem_len) {
    memcpy(element(array, (CFI_index_t)(at / array->elem_len)), packed + at, array->elem_len);
  }
}
