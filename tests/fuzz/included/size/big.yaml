# @package _global_
width: ${c}
