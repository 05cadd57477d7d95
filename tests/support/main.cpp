#define BOOST_TEST_MODULE runlock
#include <boost/test/unit_test.hpp>
