/* Octavo from C99, and from any language that can call it.
 *
 * A function that can fail returns a status, and octavo_last_error() then says why. It leaves its
 * results untouched. No exception crosses this interface. Each handle is freed by its own function,
 * which accepts NULL, and none depends on another staying alive. Any number of threads may use a
 * model or a session at once. */
#ifndef OCTAVO_C_API_H_
#define OCTAVO_C_API_H_

/* NOLINTBEGIN: this is C. */
#include <stddef.h>
#include <stdint.h>

#include "octavo/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum octavo_status {
  OCTAVO_OK = 0,
  /* A mistake in a model, a file or data. */
  OCTAVO_ERROR = 1,
  /* A null pointer, an index past the end, or a type or option that does not exist. */
  OCTAVO_INVALID_ARGUMENT = 2,
  OCTAVO_OUT_OF_MEMORY = 3,
  /* A fault in Octavo. */
  OCTAVO_INTERNAL_ERROR = 4
} octavo_status;

/* Of this thread's last failure. It stays valid until the next. */
OCTAVO_API const char* octavo_last_error(void);

typedef enum octavo_dtype {
  OCTAVO_FLOAT32,
  OCTAVO_FLOAT64,
  OCTAVO_FLOAT16,
  OCTAVO_BFLOAT16,
  OCTAVO_UINT8,
  OCTAVO_INT8,
  OCTAVO_UINT16,
  OCTAVO_INT16,
  OCTAVO_UINT32,
  OCTAVO_INT32,
  OCTAVO_UINT64,
  OCTAVO_INT64,
  OCTAVO_BOOL
} octavo_dtype;

/* A dense row-major array. It owns nothing. In a list, either all have names, or none has and they
 * are in the model's order. */
typedef struct octavo_tensor {
  const char* name;
  /* An octavo_dtype. */
  int32_t dtype;
  /* -1 describes a value whose rank is open. */
  int32_t rank;
  /* -1 describes an open size. */
  const int64_t* shape;
  /* NULL in a description. The data of an input is never changed. */
  void* data;
} octavo_tensor;

typedef struct octavo_model octavo_model;
typedef struct octavo_session octavo_session;
typedef struct octavo_outputs octavo_outputs;
typedef struct octavo_calibration octavo_calibration;
typedef struct octavo_options octavo_options;

/* An ONNX file, or a checkpoint's -symbol.json file. */
OCTAVO_API octavo_status octavo_model_load(const char* path, octavo_model** model);
/* The files' contents, which are copied. `params` is NULL for ONNX. */
OCTAVO_API octavo_status octavo_model_load_from_memory(const void* graph, size_t graph_size,
                                                       const void* params, size_t params_size,
                                                       octavo_model** model);
/* ONNX if `path` ends in ".onnx", and otherwise a checkpoint. */
OCTAVO_API octavo_status octavo_model_save(const octavo_model* model, const char* path);
OCTAVO_API void octavo_model_free(octavo_model* model);

OCTAVO_API size_t octavo_model_num_inputs(const octavo_model* model);
OCTAVO_API size_t octavo_model_num_outputs(const octavo_model* model);
/* The name and the shape stay valid while the model lives. */
OCTAVO_API octavo_status octavo_model_input(const octavo_model* model, size_t index,
                                            octavo_tensor* description);
OCTAVO_API octavo_status octavo_model_output(const octavo_model* model, size_t index,
                                             octavo_tensor* description);
/* What quantizing did, as text that lives as long as the model. It is empty for a float model. */
OCTAVO_API const char* octavo_model_report(const octavo_model* model);

/* `threads` of 0 takes as many as the process may use. */
OCTAVO_API octavo_status octavo_session_create(const octavo_model* model, int threads,
                                               octavo_session** session);
OCTAVO_API void octavo_session_free(octavo_session* session);
OCTAVO_API octavo_status octavo_session_run(const octavo_session* session,
                                            const octavo_tensor* inputs, size_t num_inputs,
                                            octavo_outputs** outputs);
/* Writes into the caller's tensors, which must have the outputs' types and shapes. A repeated call
 * allocates nothing, unless it must convert an input's type or the model has control flow or shapes
 * that depend on data. */
OCTAVO_API octavo_status octavo_session_run_into(const octavo_session* session,
                                                 const octavo_tensor* inputs, size_t num_inputs,
                                                 const octavo_tensor* outputs, size_t num_outputs);

/* The tensor stays valid while `outputs` lives. */
OCTAVO_API octavo_status octavo_outputs_get(const octavo_outputs* outputs, size_t index,
                                            octavo_tensor* tensor);
OCTAVO_API void octavo_outputs_free(octavo_outputs* outputs);

/* Calibrates a float model on one batch. `*calibration` is NULL for the first batch, and is added
 * to after that. */
OCTAVO_API octavo_status octavo_calibrate(const octavo_model* model, const octavo_tensor* inputs,
                                          size_t num_inputs, octavo_calibration** calibration);
OCTAVO_API octavo_status octavo_calibration_load(const char* path,
                                                 octavo_calibration** calibration);
OCTAVO_API octavo_status octavo_calibration_save(const octavo_calibration* calibration,
                                                 const char* path);
OCTAVO_API void octavo_calibration_free(octavo_calibration* calibration);

OCTAVO_API octavo_status octavo_options_create(octavo_options** options);
/* The keys are those of Python's quantize_model: calib_mode, percentile, quantize_mode,
 * quantized_dtype, target, min_sqnr, min_agreement and threads; and excluded_sym_names,
 * excluded_op_names and exclude_after, to which each call adds one name. */
OCTAVO_API octavo_status octavo_options_set(octavo_options* options, const char* key,
                                            const char* value);
OCTAVO_API void octavo_options_free(octavo_options* options);

/* `options` may be NULL, and so may `calibration` with the calib_mode "none". */
OCTAVO_API octavo_status octavo_quantize(const octavo_model* model,
                                         const octavo_calibration* calibration,
                                         const octavo_options* options, octavo_model** quantized);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
