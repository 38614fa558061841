name: octavo
channels:
  - conda-forge
dependencies:
  # Toolchain
  - gxx_linux-64=15.3
  # The oldest glibc that the wheel installs on.
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - lld=22.1
  # Libraries
  - onednn 3.13.* threadpool*
  - dmlc=0.6
  - libboost-headers=1.91
  - libhwy=1.4
  - onnx=1.21
  - libprotobuf=6.33
  - libabseil
  - nlohmann_json=3.12
  - libjpeg-turbo=3.2
  - libpng=1.6
  - libwebp-base=1.6
  - libtiff=4.7
  - giflib=5.2
  - leptonica=1.87
  - zlib=1.3
  - libzip=1.12
  - libiconv=1.18
  - cli11=2.7
  - indicators=2.3
  # Python package
  - python=3.12
  - nanobind=2.12
  - numpy=2.5
  - pip=26.2
  - tokenizers=0.23
  - huggingface_hub=1.32
  # Tests, benchmarks and the example's photos
  - gtest=1.18
  - benchmark=1.9
  - pytest=9.1
  - hypothesis=6.170
  - scikit-image=0.26
  - pillow=12
  - pkg-config=0.29
  # Linters
  - clang-tools=22.1
  - clang-22=22.1
  - ruff=0.16
  - mypy=1.20
