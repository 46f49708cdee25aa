/* The C names that OpenCV's C++ headers brought along until OpenCV 4: CV_LOAD_IMAGE_COLOR,
 * CV_BGR2HSV, CV_FILLED, CV_CAP_PROP_FPS and their kin. make-caffe has this follow those headers,
 * so that only a file which uses OpenCV pays for it. */
#ifndef IMGBUILD_OPENCV_COMPAT_H
#define IMGBUILD_OPENCV_COMPAT_H

#include <opencv2/core/version.hpp>

#if CV_MAJOR_VERSION == 4
#include <opencv2/imgcodecs/legacy/constants_c.h>
#include <opencv2/imgproc/imgproc_c.h>
#include <opencv2/videoio/legacy/constants_c.h>
#endif

#endif /* IMGBUILD_OPENCV_COMPAT_H */
