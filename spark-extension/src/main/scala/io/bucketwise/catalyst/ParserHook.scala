package io.bucketwise.catalyst

import java.lang.reflect.{InvocationTargetException, Proxy}

import org.apache.spark.sql.catalyst.parser.ParserInterface

/** A parser that runs an action before each call to another. */
object ParserHook {
  def apply(delegate: ParserInterface, before: () => Unit): ParserInterface = {
    val api = classOf[ParserInterface]
    val proxy = Proxy.newProxyInstance(
      api.getClassLoader,
      Array(api),
      (_, method, arguments) => {
        before()
        try method.invoke(delegate, Option(arguments).getOrElse(Array.empty[AnyRef]): _*)
        catch { case e: InvocationTargetException => throw e.getCause }
      })
    api.cast(proxy)
  }
}
