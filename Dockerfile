# The image for Beam's workers on Flink or Dataflow. Its Python and Beam must be those that submit the job.
ARG PYTHON=3.11
ARG BEAM=2.79.0
FROM apache/beam_python${PYTHON}_sdk:${BEAM}
ARG BEAM

COPY . /source
RUN pip install --no-cache-dir "/source[train,s3]" "apache-beam[gcp]==${BEAM}" && rm -r /source

# As for local workers: another thread count rounds differently, and TensorFlow would take a whole GPU.
ENV TF_NUM_INTRAOP_THREADS=1 TF_FORCE_GPU_ALLOW_GROWTH=true
