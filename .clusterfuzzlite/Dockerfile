FROM gcr.io/oss-fuzz-base/base-builder-rust
COPY . $SRC/bp5
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/bp5
