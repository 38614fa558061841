/* from_c MODEL INT8: quantizes a model of one float input on noise, saves it and serves it. Real
 * data would take the place of the noise. */
#include <stdio.h>
#include <stdlib.h>

#include "octavo/c_api.h"

enum { kMostAxes = 8, kBatches = 8, kOpenSize = 32, kColours = 3 };

static void check(octavo_status status) {
  if (status == OCTAVO_OK) return;
  fprintf(stderr, "%s\n", octavo_last_error());
  exit(EXIT_FAILURE);
}

static size_t count_elements(const octavo_tensor* tensor) {
  size_t count = 1;
  for (int32_t axis = 0; axis < tensor->rank; ++axis) count *= (size_t)tensor->shape[axis];
  return count;
}

static void fill_with_noise(const octavo_tensor* tensor) {
  static uint32_t state = 1;
  float* values = (float*)tensor->data;
  for (size_t i = 0; i < count_elements(tensor); ++i) {
    state = state * 1664525U + 1013904223U;
    values[i] = (float)(state >> 8) / (float)(1 << 24);
  }
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("usage: from_c MODEL INT8\n", stderr);
    return EXIT_FAILURE;
  }
  octavo_model* model = NULL;
  check(octavo_model_load(argv[1], &model));

  octavo_tensor input;
  check(octavo_model_input(model, 0, &input));
  if (input.dtype != OCTAVO_FLOAT32 || input.rank < 1 || input.rank > kMostAxes) {
    fputs("the model must declare the shape of a float32 input\n", stderr);
    return EXIT_FAILURE;
  }
  int64_t shape[kMostAxes];
  for (int32_t axis = 0; axis < input.rank; ++axis) {
    const int64_t guess = axis == 0 ? 1 : axis == 1 && input.rank == 4 ? kColours : kOpenSize;
    shape[axis] = input.shape[axis] >= 0 ? input.shape[axis] : guess;
  }
  input.shape = shape;
  input.data = malloc(count_elements(&input) * sizeof(float));

  octavo_calibration* calibration = NULL;
  for (int batch = 0; batch < kBatches; ++batch) {
    fill_with_noise(&input);
    check(octavo_calibrate(model, &input, 1, &calibration));
  }
  octavo_model* int8 = NULL;
  check(octavo_quantize(model, calibration, NULL, &int8));
  check(octavo_model_save(int8, argv[2]));
  fputs(octavo_model_report(int8), stdout);

  /* The first run shows the output's shape, and later ones write into memory that is there. */
  octavo_session* session = NULL;
  octavo_outputs* outputs = NULL;
  octavo_tensor output;
  check(octavo_session_create(int8, 0, &session));
  check(octavo_session_run(session, &input, 1, &outputs));
  check(octavo_outputs_get(outputs, 0, &output));
  for (int request = 0; request < 3; ++request) {
    fill_with_noise(&input);
    check(octavo_session_run_into(session, &input, 1, &output, 1));
    printf("%s[0] = %g\n", output.name, *(const float*)output.data);
  }

  octavo_outputs_free(outputs);
  octavo_session_free(session);
  octavo_model_free(int8);
  octavo_calibration_free(calibration);
  free(input.data);
  octavo_model_free(model);
  return EXIT_SUCCESS;
}
